import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// A user apart from the load, with one heartbeat check, a job that pings it at each node in turn, and a device.
@CoreActor
final class Pinger {
    private static let pingsPerPeriod = 4
    /// `fallSilent` returns this long before the deadline.
    private static let leadMilliseconds = 300

    let topic: String
    private let token: String
    private let timing: History.Heartbeat.Timing
    private let endpoints: Endpoints
    private let recorder: Recorder
    private var path = ""
    private var job: Task<Void, Never>?
    private var inFlightCount = 0

    /// Fails for a scenario that has no check.
    init?(
        for scenario: Scenario, accounts: Accounts, receiver: WebhookReceiver, endpoints: Endpoints, recorder: Recorder
    ) async throws {
        guard let timing = scenario.checkTiming else { return nil }
        self.timing = timing
        self.endpoints = endpoints
        self.recorder = recorder
        token = try await accounts.createUser("drill-\(recorder.history.seed)-check")
        topic = try await accounts.createTopic("jobs", token: token)
        _ = try await endpoints.atAnyNode(token: token) { try await $0.registerWebhook(receiver.url(of: "check")) }
    }

    /// Makes the check, whose making counts as its first ping.
    func start() async throws {
        let settings = CheckSettings(periodSeconds: timing.period / 1_000, graceSeconds: timing.grace / 1_000)
        let start = recorder.now
        let check: Check = try await endpoints.atAnyNode(token: token) {
            try await $0.send("PUT", "/api/v1/topics/\(topic)/checks/job", json: settings).decoded()
        }
        path = "/ping/\(check.pingUrl?.split(separator: "/").last ?? "")"
        recorder.history.heartbeat = History.Heartbeat(timing: timing, pings: [.init(start: start, end: recorder.now)])
        startPinging()
    }

    func stop() { job.take()?.cancel() }

    func received(_ push: WebhookReceiver.Push) {
        guard !notices.contains(where: { $0.message == push.message.id }) else { return }
        let isFiring = push.message.state == .firing
        let notice = History.Heartbeat.Notice(
            message: push.message.id, isFiring: isFiring, at: recorder.time(of: push.arrivedAt))
        recorder.history.heartbeat?.notices.append(notice)
        recorder.say(isFiring ? "The check has raised an alarm" : "The alarm is resolved")
    }

    func fallSilent() async throws(ToolError) {
        recorder.say("Stop pinging")
        stop()
        try await Wait.until("every ping has ended") { inFlightCount == 0 }
        let last = recorder.history.heartbeat?.pings.map(\.start).max() ?? 0
        await CoreActor.loop.sleep(for: .milliseconds(last + timing.limit - Self.leadMilliseconds - recorder.now))
    }

    func awaitAlarm() async throws(ToolError) {
        try await Wait.until("the check raises an alarm", within: Wait.patience + .milliseconds(timing.limit)) {
            isFiring
        }
    }

    func resume() async throws(ToolError) {
        recorder.say("Ping again")
        startPinging()
        try await Wait.until("the alarm is resolved") { !isFiring }
    }

    private var notices: [History.Heartbeat.Notice] { recorder.history.heartbeat?.notices ?? [] }

    private var isFiring: Bool { 2 * notices.count(where: \.isFiring) > notices.count }

    private func startPinging() {
        guard job == nil else { return }
        job = Task {
            for turn in 0... {
                guard !Task.isCancelled else { return }
                inFlightCount += 1
                Task { await ping(at: endpoints[turn]) }
                await CoreActor.loop.sleep(for: .milliseconds(timing.period / Self.pingsPerPeriod))
            }
        }
    }

    private func ping(at node: Endpoints.Node) async {
        defer { inFlightCount -= 1 }
        let start = recorder.now
        guard (try? await endpoints.client(node, token: nil).send("GET", path).status) == 200 else { return }
        let span = History.Span(start: start, end: recorder.now)
        recorder.history.heartbeat?.pings.append(span)
    }
}
