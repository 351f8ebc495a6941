import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel
import TocsinReplication

/// Publishes at a steady pace, whatever the replies do, to every topic and through every node.
@CoreActor
final class Publishers {
    private typealias Destination = (topic: String, token: String)

    private static let interval = Duration.milliseconds(30)
    private static let retryPause = Duration.milliseconds(50)
    /// With this many publishes unanswered, the steady ones wait.
    private static let openLimit = 256

    private let destinations: [Destination]
    private let endpoints: Endpoints
    private let recorder: Recorder
    private var random: SeededGenerator
    private var pacer: Task<Void, Never>?
    private var open: [Int: Task<Void, Never>] = [:]

    init(accounts: [Accounts.Account], endpoints: Endpoints, recorder: Recorder) {
        destinations = accounts.flatMap { account in account.topics.map { ($0, account.token) } }
        self.endpoints = endpoints
        self.recorder = recorder
        random = SeededGenerator(seed: recorder.history.seed)
    }

    var openCount: Int { open.count }

    func start() {
        pacer = Task {
            var turn = 0
            while !Task.isCancelled {
                if open.count < Self.openLimit {
                    let node = Int.random(in: endpoints.nodes.indices, using: &random)
                    publish(to: destinations[turn % destinations.count], firstTurn: node)
                    turn += 1
                }
                await CoreActor.loop.sleep(for: Self.interval)
            }
        }
    }

    /// Publishes to every topic at once, through nodes without a fault. Returns the places in the history.
    @discardableResult
    func probe() -> [Int] {
        guard pacer?.isCancelled == false else { return [] }
        let faulted = Set(recorder.openFaults.map(\.node))
        let healthy = endpoints.nodes.indices.filter { !faulted.contains(endpoints.nodes[$0].name) }
        return destinations.map { publish(to: $0, firstTurn: healthy.randomElement(using: &random) ?? 0) }
    }

    /// Publishes under way go on until they are accepted.
    func stop() {
        pacer?.cancel()
    }

    func abandon() {
        stop()
        for task in open.values { task.cancel() }
    }

    @discardableResult
    private func publish(to destination: Destination, firstTurn: Int) -> Int {
        let index = recorder.history.publishes.count
        recorder.history.publishes.append(History.Publish(topic: destination.topic))
        open[index] = Task {
            var turn = firstTurn
            while !Task.isCancelled, await !attempt(index, to: destination, at: endpoints[turn]) { turn += 1 }
            open[index] = nil
        }
        return index
    }

    private func attempt(_ index: Int, to destination: Destination, at node: Endpoints.Node) async -> Bool {
        let start = recorder.now
        let response = try? await endpoints.client(node, token: destination.token).send(
            "POST", "/api/v1/topics/\(destination.topic)/messages", headers: [("Idempotency-Key", "drill-\(index)")],
            json: MessageDraft(body: "Drill message \(index)"))
        let message: Message? = try? response?.decoded()
        if message == nil { await CoreActor.loop.sleep(for: Self.retryPause) }
        guard !Task.isCancelled else { return false }
        recorder.history.publishes[index].attempts.append(
            History.Attempt(node: node.name, span: .init(start: start, end: recorder.now), status: response?.status))
        guard let message else { return false }
        let lifetime = message.expiresAt.map { Int($0.milliseconds / 1_000 - SystemClock.wallMilliseconds / 1_000) }
        recorder.history.publishes[index].acceptance = History.Acceptance(
            message: message.id, copies: response?.copies ?? 0, lifetimeSeconds: lifetime ?? .max)
        return true
    }
}
