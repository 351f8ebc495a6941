import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// A user apart from the load, with one topic and any number of devices, and the one message that is sent to them.
@CoreActor
final class Broadcaster {
    private static let registrationsInFlight = 64

    let topic: String
    private let token: String
    private let deviceCount: Int
    private let twicePercentLimit: Int?
    private let endpoints: Endpoints
    private let recorder: Recorder
    private var message: String?
    private var reachedCount = 0

    /// Registers the devices, each named by its number. Nil for a scenario that has none.
    init?(
        for scenario: Scenario, accounts: Accounts, receiver: WebhookReceiver, endpoints: Endpoints, recorder: Recorder
    ) async throws {
        guard let deviceCount = scenario.deviceCount else { return nil }
        self.deviceCount = deviceCount
        self.endpoints = endpoints
        self.recorder = recorder
        twicePercentLimit = scenario.twicePercentLimit
        token = try await accounts.createUser("drill-\(recorder.history.seed)-broadcast")
        topic = try await accounts.createTopic("broadcast", token: token)
        let start = SystemClock.monotonic
        try await withThrowingTaskGroup { group in
            for first in 0..<Self.registrationsInFlight {
                let numbers = stride(from: first, to: deviceCount, by: Self.registrationsInFlight)
                group.addTask { try await self.register(numbers, at: receiver) }
            }
            for try await _ in group {}
        }
        let time = Figure.time((SystemClock.monotonic - start).timerMilliseconds)
        recorder.say("Registered the broadcast's devices, \(deviceCount) in \(time)")
    }

    func publish(repeatSeconds: Int?) async throws {
        recorder.say("Broadcast a message" + (repeatSeconds.map { " that repeats every \($0) s" } ?? ""))
        recorder.history.broadcast = History.Broadcast(
            repeatSeconds: repeatSeconds, twicePercentLimit: twicePercentLimit,
            arrivals: Array(repeating: [], count: deviceCount))
        let draft = MessageDraft(body: "Drill broadcast", repeatSeconds: repeatSeconds)
        let id = try await endpoints.atAnyNode(token: token) {
            try await $0.publish(draft, to: topic, idempotencyKey: "drill-broadcast").id
        }
        note(id: id)
    }

    func received(_ push: WebhookReceiver.Push) {
        guard let device = Int(push.device), arrivals.indices.contains(device) else {
            return
        }
        note(id: push.message.id)
        if arrivals[device].isEmpty { reachedCount += 1 }
        let time = recorder.time(of: push.arrivedAt)
        recorder.history.broadcast?.arrivals[device].append(time)
    }

    /// Returns once this many devices have the message. It is patient for as long as their number grows.
    func awaitDevices(_ count: Int) async throws(ToolError) {
        while reachedCount < count {
            let before = reachedCount
            try await Wait.until("\(count) devices have the broadcast; \(before) have") { reachedCount > before }
        }
        recorder.say("The broadcast has reached \(reachedCount) of \(deviceCount) devices")
    }

    /// Returns once every device has had this many further repeats.
    func awaitRepeats(_ count: Int) async throws(ToolError) {
        let before = arrivals.map { max($0.count, 1) }
        for round in 1...count {
            try await Wait.until("every device has had another repeat") {
                zip(arrivals, before).allSatisfy { $0.count >= $1 + round }
            }
            recorder.say("The page has been repeated")
        }
    }

    func acknowledge(at node: Endpoints.Node) async throws {
        recorder.say("Acknowledge the page at \(node.name)")
        try await endpoints.client(node, token: token)
            .send("PUT", "/api/v1/topics/\(topic)/messages/\(message ?? "")/ack").requireSuccess()
        let time = recorder.history.broadcast?.acknowledgedAt ?? recorder.now
        recorder.history.broadcast?.acknowledgedAt = time
    }

    private var arrivals: [[Int]] { recorder.history.broadcast?.arrivals ?? [] }

    /// A push can arrive before the reply to the publish, so whichever comes first gives the id.
    private func note(id: String) {
        if message == nil { message = id }
        if message != id { recorder.fail("The broadcast was pushed with an id other than its own.") }
    }

    private func register(_ numbers: StrideTo<Int>, at receiver: WebhookReceiver) async throws {
        for number in numbers {
            try Task.checkCancellation()
            _ = try await endpoints.atAnyNode(token: token) {
                try await $0.registerWebhook(receiver.url(of: "\(number)"))
            }
        }
    }
}
