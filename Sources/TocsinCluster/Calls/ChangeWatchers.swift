import TocsinEventLoop
import TocsinReplication

/// Readers that have caught up and wait for more. They are handed records as these are committed, with no read.
@CoreActor
final class ChangeWatchers {
    private struct Watcher {
        let query: ChangeQuery
        let deadline: Duration
        let continuation: CheckedContinuation<ChangePage, Never>
    }

    /// By the owner of the scope that they watch.
    private var watchers: [Scope: [Watcher]] = [:]

    /// The query's heads must cover this node's.
    func nextPage(for query: ChangeQuery) async -> ChangePage {
        await withCheckedContinuation { continuation in
            let deadline = SystemClock.monotonic + ChangesCall.longestWait
            watchers[query.scope.owner, default: []].append(
                Watcher(query: query, deadline: deadline, continuation: continuation))
        }
    }

    /// Takes all the batches of one commit, which the replica's heads already include.
    func committed(_ batches: [CommittedBatch], replica: borrowing Replica) {
        guard !watchers.isEmpty else { return }
        let unsure = Set(batches.lazy.filter(\.skipsExpired).map(\.partition))
        if !unsure.isEmpty { interrupt(in: unsure) }
        var recordsByOwner: [Scope: [StoredRecord]] = [:]
        for batch in batches where batch.partition != .directory {
            for stored in batch.records where watchers[stored.record.key.scope.owner] != nil {
                recordsByOwner[stored.record.key.scope.owner, default: []].append(stored)
            }
        }
        for (owner, records) in recordsByOwner {
            let heads = replica.heads(of: owner.shard)
            resume(of: owner) { watcher in
                let matching = records.filter { watcher.query.matches($0.record) }
                return matching.isEmpty ? nil : Self.page(matching, for: watcher, at: heads)
            }
        }
    }

    /// Sends readers away with no progress, to ask again: the store knows more, or another replica does.
    func interrupt(in partitions: Set<Partition>) {
        for owner in watchers.keys where partitions.contains(owner.shard) {
            resume(of: owner) { Self.page([], for: $0, at: Heads()) }
        }
    }

    func resumeOverdue(replica: borrowing Replica) {
        let now = SystemClock.monotonic
        for (owner, waiting) in watchers where waiting.first.map({ now >= $0.deadline }) ?? false {
            let heads = replica.heads(of: owner.shard)
            resume(of: owner) { now >= $0.deadline ? Self.page([], for: $0, at: heads) : nil }
        }
    }

    private func resume(of owner: Scope, with makePage: (Watcher) -> ChangePage?) {
        let remaining = watchers[owner, default: []].filter { watcher in
            guard let page = makePage(watcher) else { return true }
            watcher.continuation.resume(returning: page)
            return false
        }
        watchers[owner] = remaining.isEmpty ? nil : remaining
    }

    private static func page(_ records: [StoredRecord], for watcher: Watcher, at heads: Heads) -> ChangePage {
        ChangePage(
            records: records, through: watcher.query.after.union(heads), excused: watcher.query.excused, hasMore: false,
            hasGap: false)
    }
}
