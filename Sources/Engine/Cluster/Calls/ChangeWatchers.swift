import TocsinEventLoop
import TocsinReplication

/// Readers that have caught up and wait for more. They are handed records as these are committed, with no read.
@CoreActor
final class ChangeWatchers {
    private final class Watcher {
        let serial: Int
        let query: ChangeQuery
        let deadline: Duration
        let continuation: CheckedContinuation<ChangePage, Never>
        /// What the commit that is being handled has for it.
        var records: [StoredRecord] = []

        init(serial: Int, query: ChangeQuery, deadline: Duration, continuation: CheckedContinuation<ChangePage, Never>)
        {
            self.serial = serial
            self.deadline = deadline
            self.query = query
            self.continuation = continuation
        }

        var scopes: Set<Scope> { query.items.flatMap { $0.isEmpty ? nil : $0 } ?? [query.scope] }
    }

    /// Under each scope that they watch, which may be an owner's.
    private var watchers: [Scope: [Int: Watcher]] = [:]
    private var lastSerial = 0

    private let clock: any NodeClock

    init(clock: any NodeClock) { self.clock = clock }

    /// The query's heads must cover this node's.
    func nextPage(for query: ChangeQuery) async -> ChangePage {
        await withCheckedContinuation { continuation in
            lastSerial += 1
            let watcher = Watcher(
                serial: lastSerial, query: query, deadline: clock.uptime + ChangesCall.longestWait,
                continuation: continuation)
            for scope in watcher.scopes { watchers[scope, default: [:]][watcher.serial] = watcher }
        }
    }

    /// Takes all the batches of one commit, which the replica's heads already include.
    func committed(_ batches: [CommittedBatch], replica: borrowing Replica) {
        guard !watchers.isEmpty, !batches.isEmpty else { return }
        let unsure = Set(batches.lazy.filter(\.skipsExpired).map(\.partition))
        if !unsure.isEmpty { interrupt(in: unsure) }
        var served: [Watcher] = []
        func offer(_ stored: StoredRecord, under scope: Scope) {
            guard let waiting = watchers[scope] else { return }
            for watcher in waiting.values where watcher.query.matches(stored.record) {
                if watcher.records.isEmpty { served.append(watcher) }
                if watcher.records.last?.record.dot != stored.record.dot { watcher.records.append(stored) }
            }
        }
        for batch in batches where batch.partition != .directory {
            for stored in batch.records {
                offer(stored, under: stored.record.key.scope)
                offer(stored, under: stored.record.key.scope.owner)
            }
        }
        for watcher in served { resume(watcher, at: replica.heads(of: watcher.query.scope.shard)) }
    }

    /// Sends readers away with no progress, to ask again: the store knows more, or another replica does.
    func interrupt(in partitions: Set<Partition>) {
        for watcher in watchers(where: { partitions.contains($0.query.scope.shard) }) { resume(watcher, at: Heads()) }
    }

    func resumeOverdue(replica: borrowing Replica) {
        let now = clock.uptime
        for watcher in watchers(where: { now >= $0.deadline }) {
            resume(watcher, at: replica.heads(of: watcher.query.scope.shard))
        }
    }

    private func watchers(where isWanted: (Watcher) -> Bool) -> [Watcher] {
        var found: [Int: Watcher] = [:]
        for waiting in watchers.values {
            for (id, watcher) in waiting where isWanted(watcher) { found[id] = watcher }
        }
        return Array(found.values)
    }

    private func resume(_ watcher: Watcher, at heads: Heads) {
        for scope in watcher.scopes {
            watchers[scope]?[watcher.serial] = nil
            if watchers[scope]?.isEmpty == true { watchers[scope] = nil }
        }
        watcher.continuation.resume(
            returning: ChangePage(
                records: watcher.records, through: watcher.query.after.union(heads), excused: watcher.query.excused,
                hasMore: false, hasGap: false))
    }
}
