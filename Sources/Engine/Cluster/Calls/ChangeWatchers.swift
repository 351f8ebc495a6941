import TocsinEventLoop
import TocsinReplication

/// Readers that have caught up and wait for more. They are handed records as these are committed, with no read.
@CoreActor
final class ChangeWatchers {
    typealias Handler = @CoreActor (Result<ChangePage, ClusterError>) -> Void

    private final class Watcher {
        let query: ChangeQuery
        let deadline: Duration
        let handler: Handler
        /// What the commit that is being handled has for it.
        var records: [StoredRecord] = []
        var isAnswered = false

        init(query: ChangeQuery, deadline: Duration, handler: @escaping Handler) {
            self.deadline = deadline
            self.query = query
            self.handler = handler
        }

        var scopes: Set<Scope> { query.items.flatMap { $0.isEmpty ? nil : $0 } ?? [query.scope] }
    }

    /// Under each scope that they watch, which may be an owner's.
    private var watchers: [Scope: [Watcher]] = [:]
    private let clock: any NodeClock

    init(clock: any NodeClock) { self.clock = clock }

    /// Calls `handler` once, later. The query's heads must cover this node's.
    func add(_ query: ChangeQuery, handler: @escaping Handler) {
        let watcher = Watcher(query: query, deadline: clock.uptime + ChangesCall.longestWait, handler: handler)
        for scope in watcher.scopes { watchers[scope, default: []].append(watcher) }
    }

    func nextPage(for query: ChangeQuery) async throws(ClusterError) -> ChangePage {
        try await withCheckedContinuation { continuation in add(query) { continuation.resume(returning: $0) } }.get()
    }

    /// Takes all the batches of one commit, which the replica's heads already include.
    func committed(_ batches: [CommittedBatch], replica: borrowing Replica) {
        guard !watchers.isEmpty, !batches.isEmpty else { return }
        let unsure = Set(batches.lazy.filter(\.skipsExpired).map(\.partition))
        if !unsure.isEmpty { interrupt(in: unsure) }

        var served: [Watcher] = []
        func offer(_ stored: StoredRecord, under scope: Scope) {
            guard let waiting = watchers[scope] else { return }
            for watcher in waiting where watcher.query.matches(stored.record) {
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
        for watcher in served { answer(watcher, at: replica.heads(of: watcher.query.scope.shard)) }
    }

    /// Sends readers away with no progress, to ask again: the store knows more, or another replica does.
    func interrupt(in partitions: Set<Partition>) {
        for watcher in watchers(where: { partitions.contains($0.query.scope.shard) }) { answer(watcher, at: Heads()) }
    }

    func resumeOverdue(replica: borrowing Replica) {
        let now = clock.uptime
        for watcher in watchers(where: { now >= $0.deadline }) {
            answer(watcher, at: replica.heads(of: watcher.query.scope.shard))
        }
    }

    /// One that watches several scopes is listed for each.
    private func watchers(where isWanted: (Watcher) -> Bool) -> [Watcher] { watchers.values.joined().filter(isWanted) }

    private func answer(_ watcher: Watcher, at heads: Heads) {
        guard !watcher.isAnswered else { return }
        watcher.isAnswered = true
        for scope in watcher.scopes {
            watchers[scope]?.removeAll { $0 === watcher }
            if watchers[scope]?.isEmpty == true { watchers[scope] = nil }
        }
        // Where the heads are equal the replica's are kept, so that all who wait in a shard share one copy.
        let page = ChangePage(
            records: watcher.records, through: heads.union(watcher.query.after), excused: watcher.query.excused,
            hasMore: false, hasGap: false)
        watcher.handler(.success(page))
    }
}

extension ClusterNode {
    /// Gives `handler` the answer to a waiting `ChangesCall`, and never before this returns.
    ///
    /// A reader that has caught up with this node's own copy waits without a task. It is answered within the commit,
    /// so if it asks again at once, no commit passes it by and the store is never read.
    package func whenChanged(
        _ query: ChangeQuery, handler: @escaping @CoreActor (Result<ChangePage, ClusterError>) -> Void
    ) {
        let shard = query.scope.shard
        if replica.holding(of: shard).isCurrent, query.after.covers(replica.heads(of: shard)) {
            return watchers.add(query, handler: handler)
        }
        CoreActor.spawn { [self] in
            do throws(ClusterError) {
                handler(.success(try await call(ChangesCall(query, waits: true))))
            } catch {
                handler(.failure(error))
            }
        }
    }
}
