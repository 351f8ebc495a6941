import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel

/// Secrets that every node must share, and that must outlive any of them.
///
/// Each is a record of its own, so two nodes that make one at the same time cannot overwrite each other's.
@CoreActor
package final class ClusterKeys {
    private let records: Records
    private let writes = SharedTasks<String, Void>()

    package init(records: Records) { self.records = records }

    /// Oldest first. `purpose` is a short ASCII word.
    package func all(for purpose: String) -> [[UInt8]] {
        records.rows(Kinds.clusterKey, of: WholeCluster()).filter { $0.name.purpose == purpose }
            .sorted { $0.version < $1.version }.map(\.value)
    }

    /// The key that is in use: the oldest, made now if there is none.
    package func current(for purpose: String, make: @escaping () -> [UInt8] = { SecureRandom.bytes(32) })
        async throws(Problem) -> [UInt8]
    {
        if let key = all(for: purpose).first { return key }
        try await writes.run(purpose) { [records] () throws(Problem) in
            let name = ClusterKeyName(purpose: purpose, id: Hex.encode(SecureRandom.bytes(8)))
            try await records.write([Kinds.clusterKey.key(name).write(make(), at: records.nextStamp())], by: .system)
        }
        guard let key = all(for: purpose).first else { throw Problem(.unavailable) }
        return key
    }
}
