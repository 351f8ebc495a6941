import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// How many copies one request's writes must get, and how many they got.
@CoreActor
package final class CopyCount {
    package let minimum: Int
    /// The fewest that any of the writes got. Nil before the first.
    package fileprivate(set) var achieved: Int?

    package init(minimum: Int) { self.minimum = minimum }
}

/// Reads and writes records wherever they are held, and fails with what a client should be told.
@CoreActor
package struct Records {
    package let node: ClusterNode

    /// Every node holds the directory, so reading it never waits.
    subscript(directory key: RecordKey) -> Record? { node.replica.registers[.directory, key] }

    func directory(_ kind: RecordKind, of user: UserID) -> [Record] {
        node.replica.registers.records(kind, in: user.scope, of: .directory)
    }

    /// A draft that is stamped after the given record, which it is meant to overwrite or to end.
    package func draft(_ key: RecordKey, value: [UInt8] = [], after earlier: Record? = nil) -> Draft {
        Draft(key: key, stamp: node.nextStamp(above: earlier?.stamp), value: value)
    }

    package func call<Request: PartitionCall>(_ request: Request) async throws(Problem) -> Request.Reply {
        do {
            return try await node.call(request)
        } catch {
            throw Problem(error)
        }
    }

    /// The record of a key, from any replica that has it.
    func find(_ key: RecordKey) async throws(Problem) -> Record? {
        do {
            return try await node.call(LookupCall([key], in: key.scope.shard)) { !$0.isEmpty }.first
        } catch {
            throw Problem(error)
        }
    }

    /// Waits briefly for all live replicas, so that the write can be read on any node at once.
    package func write(_ drafts: [Draft], to partition: Partition, copies: CopyCount) async throws(Problem) {
        let assurance = Assurance(copies: max(2, copies.minimum), awaitsAllReplicas: true)
        _ = try await write(WriteCall(drafts, to: partition, assurance: assurance), copies: copies)
    }

    package func write(_ request: WriteCall, copies: CopyCount) async throws(Problem) -> [Record] {
        let receipt = try await call(request)
        copies.achieved = min(copies.achieved ?? .max, receipt.copies)
        guard receipt.copies >= copies.minimum else {
            throw Problem(
                status: 503, code: "too_few_copies",
                detail: "The write reached \(receipt.copies) of the \(copies.minimum) nodes required, and may still "
                    + "take effect. Repeat it, with the same Idempotency-Key, when more nodes are up.")
        }
        return receipt.records
    }
}
