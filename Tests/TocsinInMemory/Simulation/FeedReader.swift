import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinModel
import TocsinRecords

/// One user's client, which takes its cursor to any node.
@CoreActor
final class FeedReader {
    let user: String
    let caller: Caller

    private let world: World
    private var cursor: String?
    private var changes: [FeedChange] = []
    private var request: Request?

    init(user: String, caller: Caller, world: World) {
        self.user = user
        self.caller = caller
        self.world = world
    }

    var isBusy: Bool { request.map { $0.endedAt == nil } ?? false }

    /// Asks for one page, unless it is still waiting for the last.
    func poll(waits: Bool) {
        guard !isBusy else { return }
        let limit = world.pick([3, 100]) ?? 100
        request = world.request("sync", "") { [self] domain, request in
            _ = try await readPage(at: domain, limit: limit, waits: waits, as: request)
        }
    }

    func catchUp(at machine: MemoryMachine) async throws -> FeedCopy {
        let request = Request(startedAt: world.now, machine: machine.index)
        while try await readPage(at: world.cluster[machine.index], limit: 1000, waits: false, as: request) {}
        var latest: [String: Change] = [:]
        for change in changes where change.kind == .incident {
            let decoded = try JSON.decode(Change.self, from: change.json)
            if decoded.version > latest[decoded.id]?.version ?? "" { latest[decoded.id] = decoded }
        }
        return FeedCopy(
            user: user, messageIDs: Set(changes.filter { $0.kind == .message }.map(\.id)),
            incidents: latest.values.compactMap(\.incident))
    }

    /// Returns whether there is more.
    private func readPage(at domain: DomainNode, limit: Int, waits: Bool, as request: Request) async throws -> Bool {
        var position: FeedPosition?
        if let cursor { position = try await domain.cursors.position(for: cursor, of: caller) }
        var page = try await domain.feed.page(for: caller, from: position ?? .start, limit: limit, withRepeats: true)
        if waits, page.changes.isEmpty, page.repeats.isEmpty, !page.hasMore, !page.isIncomplete {
            page = await NextLivePage(after: page).wait(for: caller, at: domain)
        }
        cursor = await domain.cursors.cursor(for: page.position, of: caller)
        if position == nil { changes = [] }
        for change in page.changes {
            if change.kind == .topic, change.data == nil { changes.removeAll { $0.topic == change.topic } }
            changes.append(change)
        }
        // To be told that a topic is lost is no sight of it.
        let shown = page.changes.filter { $0.data != nil }
        for topic in Set(shown.map(\.topic) + page.repeats.map(\.message.topic)).sorted() {
            world.ledger.sightings.append(
                Sighting(request: request, user: user, topicID: topic.description, what: "a page of the feed"))
        }
        world.note("\(user) syncs \(page.changes.count) changes at n\(request.machine)")
        return page.hasMore
    }
}

/// Follows the live feed until it has been given one page.
@CoreActor
private final class NextLivePage: LiveReader {
    private static let patience = Duration.seconds(20)

    private var page: FeedPage
    private var isOver = false
    private var waiter: CheckedContinuation<Void, Never>?

    init(after page: FeedPage) { self.page = page }

    /// Returns the empty page that it began with if nothing comes.
    func wait(for caller: Caller, at domain: DomainNode) async -> FeedPage {
        let follower = domain.live.follow(
            from: page.position, for: caller, isCaughtUp: true, withRepeats: true, reader: self)
        guard let follower else { return page }
        CoreActor.spawn {
            await domain.records.sleep(for: Self.patience)
            domain.live.letGo(follower, mustPull: false)
        }
        if !isOver { await withCheckedContinuation { waiter = $0 } }
        domain.live.remove(follower)
        return page
    }

    func take(_ next: FeedPage) -> Bool {
        guard !isOver else { return false }
        page = next
        end()
        return true
    }

    func wasLetGo(at position: FeedPosition, mustPull: Bool) {
        page.position = position
        end()
    }

    private func end() {
        isOver = true
        waiter.take()?.resume()
    }
}
