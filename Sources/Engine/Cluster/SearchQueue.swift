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
    /// A store with more reads and committed records than this in one interval is busy: it indexes nothing, and erases
    /// one step.
    static let quietLimit = 200

    private let store: any Disk
    private let clock: any NodeClock
    private let entryText: EntryText
    private var isStepping = false
    private var waiting: [CheckedContinuation<Void, Never>] = []
    private var searchCount = 0
    private var isKeepingUp = false
    private var intervalEnd = Duration.zero
    private var workCounts = (previous: 0, current: 0)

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

    func tick(isStoreFailing: Bool) {
        let now = clock.uptime
        guard now >= intervalEnd else { return }
        intervalEnd = now + Self.upkeepInterval
        workCounts = (workCounts.current, 0)
        guard !isKeepingUp, !isStoreFailing else { return }
        isKeepingUp = true
        CoreActor.spawn { [self] in
            while await keepUp(text: entryText), isQuiet {}
            isKeepingUp = false
        }
    }

    private var isQuiet: Bool { max(workCounts.previous, workCounts.current) <= Self.quietLimit }

    /// The store's queue reports a failure, and the next interval tries again.
    private func keepUp(text: @escaping EntryText) async -> Bool {
        await takeTurn()
        defer { endTurn() }
        let mayIndex = isQuiet
        let uptime = clock.uptime
        let hasMore = try? await store.read { try $0.keepUpSearchIndex(mayIndex: mayIndex, uptime: uptime, text: text) }
        return hasMore ?? false
    }

    private func takeTurn() async {
        if isStepping { await withCheckedContinuation { waiting.append($0) } }
        isStepping = true
    }

    private func endTurn() {
        if waiting.isEmpty { isStepping = false } else { waiting.removeFirst().resume() }
    }
}
