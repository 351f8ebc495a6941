import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Counts an owner's registers of a listed kind that have a value. It reads all of the node's listed records.
package struct FilledCountCall: PartitionCall {
    package static let code: UInt8 = 21

    private let kind: RecordKind
    private let owner: Scope

    package init(_ kind: RecordKind, ownedBy owner: Scope) {
        self.kind = kind
        self.owner = owner
    }

    package var partition: Partition { owner.shard }

    package func run(on node: ClusterNode) async throws(ClusterError) -> CountCall.Reply {
        CountCall.Reply(count: try await node.read(partition) { try $0.filledCount(of: kind, in: owner) })
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), ownedBy: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(kind)
        writer.write(owner)
    }
}
