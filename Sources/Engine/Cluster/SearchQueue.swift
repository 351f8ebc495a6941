import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Gives the store the steps of searches, and of the upkeep of their index, one at a time. However many searches
/// there are, a commit therefore waits for one step at most.
@CoreActor
final class SearchQueue {
    /// With this many searches under way, further ones are refused as overload. So is one that outlasts `patience`.
    static let searchLimit = 256
    nonisolated static let patience = Duration.seconds(20)
    static let upkeepInterval = Duration.seconds(1)
    /// A store with more reads and committed records than this in one interval is busy, and upkeep rests between steps.
    static let quietLimit = 200
    /// How many times as long as a step took, with its wait for the store, the rest after it lasts.
    static let restFactor = 3
    /// A store that commits more entries than this in one interval is flooded: it indexes nothing, erases one step,
    /// and lets its log grow long.
    static let floodLimit = 2000

    private let store: any Disk
    private let clock: any NodeClock
    private let entryText: EntryText
    private var isStepping = false
    private var waiting: [CheckedContinuation<Void, Never>] = []
    private var searchCount = 0
    private var isKeepingUp = false
    private var logLength = LogLength.long
    private var intervalEnd = Duration.zero
    private var workCounts = (previous: 0, current: 0)
    private var entryCounts = (previous: 0, current: 0)

    init(store: any Disk, clock: any NodeClock, entryText: @escaping EntryText) {
        self.store = store
        self.clock = clock
        self.entryText = entryText
    }

    func run(_ search: Search, in partition: Partition, on node: ClusterNode) async throws(ClusterError) -> HistoryPage
    {

        guard searchCount < Self.searchLimit else { throw .overloaded }
        searchCount += 1
        defer { searchCount -= 1 }
        let deadline = clock.uptime + Self.patience
        var search = search
        while clock.uptime < deadline {
            await takeTurn()
            defer { endTurn() }
            search = try await node.read(partition, weight: 0) { [search, entryText] store in
                var search = search
                try store.advance(&search, text: entryText)
                return search
            }
            if let page = search.page { return page }
        }
        throw .overloaded
    }

    func noteWork(count: Int) { workCounts.current += count }

    func noteCommit(of batch: CommittedBatch) {
        noteWork(count: batch.records.count)
        entryCounts.current += batch.records.count { $0.record.key.kind.keeping == .entry }
    }

    func tick(isStoreFailing: Bool) {
        reviewLogLength()
        let now = clock.uptime
        guard now >= intervalEnd else { return }
        intervalEnd = now + Self.upkeepInterval
        workCounts = (workCounts.current, 0)
        entryCounts = (entryCounts.current, 0)
        guard !isKeepingUp, !isStoreFailing else { return }
        isKeepingUp = true
        CoreActor.spawn { [self] in
            while let duration = await keepUp(text: entryText), !isFlooded {
                if !isQuiet { await clock.sleep(for: duration * Self.restFactor) }
            }
            isKeepingUp = false
        }
    }

    private func reviewLogLength() {
        let wanted: LogLength = isFlooded ? .long : .short
        guard wanted != logLength else { return }
        logLength = wanted
        CoreActor.spawn { [store] in _ = try? await store.read { $0.setLogLength(wanted) } }
    }

    private var isQuiet: Bool { max(workCounts.previous, workCounts.current) <= Self.quietLimit }

    var isFlooded: Bool { max(entryCounts.previous, entryCounts.current) > Self.floodLimit }

    /// Returns how long the step took, or nil if no other is to follow. The store's queue reports a failure, and the
    /// next interval tries again.
    private func keepUp(text: @escaping EntryText) async -> Duration? {
        await takeTurn()
        defer { endTurn() }
        let mayIndex = !isFlooded
        let uptime = clock.uptime
        let hasMore = try? await store.read { try $0.keepUpSearchIndex(mayIndex: mayIndex, uptime: uptime, text: text) }
        return hasMore == true ? clock.uptime - uptime : nil
    }

    private func takeTurn() async {
        if isStepping { await withCheckedContinuation { waiting.append($0) } }
        isStepping = true
    }

    private func endTurn() {
        if waiting.isEmpty { isStepping = false } else { waiting.removeFirst().resume() }
    }
}
