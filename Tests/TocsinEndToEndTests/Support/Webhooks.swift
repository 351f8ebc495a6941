import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Webhook devices that answer as a test tells them to, and keep what they are sent.
@CoreActor
final class Webhooks {
    struct Answer: Sendable {
        var status: Int
        var delay: Duration

        static func status(_ status: Int, after delay: Duration = .zero) -> Answer {
            Answer(status: status, delay: delay)
        }
    }

    /// One attempt at a push, and the status that it was answered with.
    struct Push: Sendable {
        fileprivate let received: WebhookReceiver.Push
        let status: Int

        var topicID: String { received.topicID }
        var topicName: String { received.topicName }
        var message: Message { received.message }
        var arrivedAt: Duration { received.arrivedAt }
        var request: HTTPRequest { received.request }

        /// Whether the push bears a Standard Webhooks signature made with the device's `whsec_` secret.
        func isSigned(with secret: String) -> Bool {
            let prefix = "whsec_"
            guard secret.hasPrefix(prefix), let key = Base64.decode(String(secret.dropFirst(prefix.count))),
                let id = request.headers["webhook-id"], let timestamp = request.headers["webhook-timestamp"],
                let signatures = request.headers["webhook-signature"]
            else { return false }
            let expected = Base64.encode(HMAC.sha256(Array("\(id).\(timestamp).".utf8) + request.body, key: key))
            return signatures.split(separator: " ").contains("v1,\(expected)")
        }
    }

    private let receiver: WebhookReceiver
    private var heldDevices: Set<String> = []
    private var scripts: [String: [Answer]] = [:]
    private var pushes: [String: [Push]] = [:]

    /// Listens until `close()`.
    init() async throws {
        receiver = try await WebhookReceiver()
        receiver.answer = { await self.answer($0) }
    }

    var address: HostPort { receiver.address }

    func url(of device: String) -> String { receiver.url(of: device) }

    /// The device gives these answers to its next pushes, and 200 after them.
    func script(_ device: String, _ answers: [Answer]) {
        scripts[device] = answers
    }

    /// Keeps back the device's answers while `body` runs, so that a test decides what happens before them.
    func withAnswersHeld<Value>(at device: String, _ body: @CoreActor () async throws -> Value) async rethrows -> Value
    {
        heldDevices.insert(device)
        defer { heldDevices.remove(device) }
        return try await body()
    }

    /// Returns the device's pushes in the order of their arrival.
    func pushes(to device: String) -> [Push] {
        pushes[device] ?? []
    }

    func bodies(at device: String) -> [String] {
        pushes(to: device).map(\.message.body)
    }

    /// Returns once the device has been sent each of the messages in a push that it answers with success.
    func waitForDelivery(of ids: [String], to device: String) async throws(ToolError) {
        var missing = Set(ids)
        try await Wait.until("\(device) has every push; it lacks \(missing.count) of \(ids.count)") {
            missing.subtract(pushes(to: device).filter { (200..<300).contains($0.status) }.map(\.message.id))
            return missing.isEmpty
        }
    }

    func close() async {
        await receiver.close()
    }

    private func answer(_ push: WebhookReceiver.Push) async -> Int {
        let answer = scripts[push.device]?.first ?? .status(200)
        scripts[push.device] = scripts[push.device].map { Array($0.dropFirst()) }
        pushes[push.device, default: []].append(Push(received: push, status: answer.status))
        if answer.delay > .zero { await CoreActor.loop.sleep(for: answer.delay) }
        try? await Wait.until("\(push.device) may answer") { !heldDevices.contains(push.device) }
        return answer.status
    }
}
