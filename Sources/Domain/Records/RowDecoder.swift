import Synchronization
import TocsinCrypto
import TocsinLog
import TocsinReplication

/// Turns records into rows, on any thread. A record that cannot be read is logged and counted, and gives no row.
package final class RowDecoder: Sendable {
    private let logger: Logger
    private let failures = Mutex((count: 0, loggedKinds: Set<RecordKind>()))

    package init(logger: Logger) { self.logger = logger }

    /// How often a record could not be read since the node started.
    package var failureCount: Int { failures.withLock { $0.count } }

    func row<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>, from record: Record) -> Row<Owner, Name, Value>? {
        guard kind.namePrefix.isEmpty || kind.includes(record.key) else { return nil }
        do {
            guard let name = kind.name(in: record.key) else { throw WireError("its name is malformed") }
            return Row(
                owner: Owner(record.key.scope), name: name, value: try kind.coding.decode(record.value),
                version: record.version, expiry: record.expiry)
        } catch {
            noteFailure(of: record.key)
            return nil
        }
    }

    /// The error is not logged, since it may quote the value. Each kind is logged once, since it is read often.
    private func noteFailure(of key: RecordKey) {
        let isFirst = failures.withLock { failures in
            failures.count += 1
            return failures.loggedKinds.insert(key.kind).inserted
        }
        guard isFirst else { return }
        logger.error(
            "A record cannot be read. If a newer Tocsin wrote it, upgrade this node",
            ["kind": key.kind.rawValue, "scope": Hex.encode(key.scope.bytes), "name": key.name])
    }
}
