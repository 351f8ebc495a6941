import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// How many messages users have not read, for badges. It serves only users whose shard this node holds.
///
/// A count is read from the store once, and then kept up from the records that are committed.
@CoreActor
package final class UnreadCounts {
    /// After this long a count is read again, since expiry lowers it without a record.
    static let lifetime = Duration.seconds(60)
    /// Counts that are remembered. The memory is emptied when it is full.
    static let cacheLimit = 100_000

    private let node: ClusterNode
    private var counts: [UserID: (value: Int, readAt: Duration)] = [:]
    private var reads: [UserID: Task<Void, Never>] = [:]

    init(node: ClusterNode) { self.node = node }

    /// Nil when it cannot be read.
    package func count(for user: UserID) async -> Int? {
        if counts[user].map({ SystemClock.monotonic - $0.readAt > Self.lifetime }) ?? true {
            reads[user] = reads[user] ?? Task { await read(for: user) }
            await reads[user]?.value
        }
        return counts[user].map { max(0, $0.value) }
    }

    func shardChanged(by committed: [StoredRecord]) {
        guard !counts.isEmpty else { return }
        for stored in committed where stored.rivals.isEmpty {
            let user = UserID(owning: stored.record.key.scope)
            switch stored.record.key.kind {
            case .message: counts[user]?.value += 1
            case .readMark: counts[user]?.value -= 1
            case .deletion: counts[user] = nil
            default: break
            }
        }
    }

    private func read(for user: UserID) async {
        let found = try? await node.keyCounts(of: [.message, .readMark], in: user.scope)
        if counts.count >= Self.cacheLimit { counts = [:] }
        counts[user] = found.map { ($0[0] - $0[1], SystemClock.monotonic) }
        reads[user] = nil
    }
}
