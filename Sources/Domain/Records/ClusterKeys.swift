import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Secrets that every node must share, and that must outlive any of them.
///
/// Each is a record of its own, so two nodes that make one at the same time cannot overwrite each other's.
@CoreActor
package final class ClusterKeys {
    private let records: Records
    private var making: [String: Task<Result<Void, Problem>, Never>] = [:]

    init(records: Records) { self.records = records }

    /// Oldest first. `purpose` is a short ASCII word.
    package func all(for purpose: String) -> [[UInt8]] {
        records.node.replica.registers.records(.clusterKey, in: .cluster, of: .directory)
            .filter { $0.key.name.hasPrefix(purpose + ".") }.sorted { $0.version < $1.version }.map(\.value)
    }

    /// The key that is in use: the oldest, made now if there is none.
    package func current(for purpose: String, make: () throws(Problem) -> [UInt8]) async throws(Problem) -> [UInt8] {
        if all(for: purpose).isEmpty, making[purpose] == nil {
            let key = RecordKey(.clusterKey, .cluster, "\(purpose).\(Hex.encode(SecureRandom.bytes(8)))")
            let draft = records.draft(key, value: try make())
            making[purpose] = Task {
                defer { making[purpose] = nil }
                do throws(Problem) {
                    return .success(try await records.write([draft], to: .directory, copies: CopyCount(minimum: 1)))
                } catch {
                    return .failure(error)
                }
            }
        }
        try await making[purpose]?.value.get()
        guard let key = all(for: purpose).first else { throw Problem(.unavailable) }
        return key
    }
}
