import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Stands in for any number of webhook devices, one for each name, and records what they are sent.
@CoreActor
package final class WebhookReceiver {
    package struct Answer: Sendable {
        package var status: Int
        package var delay: Duration

        package static func status(_ status: Int, after delay: Duration = .zero) -> Answer {
            Answer(status: status, delay: delay)
        }
    }

    /// One attempt at a push, whatever it was answered.
    package struct Push: Sendable {
        package let topicID: String
        package let topicName: String
        package let message: Message
        package let status: Int
        /// On `SystemClock.monotonic`.
        package let arrivedAt: Duration
        package let request: HTTPRequest

        /// Whether the push bears a Standard Webhooks signature made with the device's `whsec_` secret.
        package func isSigned(with secret: String) -> Bool {
            let prefix = "whsec_"
            guard secret.hasPrefix(prefix), let key = Base64.decode(String(secret.dropFirst(prefix.count))),
                let id = request.headers["webhook-id"], let timestamp = request.headers["webhook-timestamp"],
                let signatures = request.headers["webhook-signature"]
            else { return false }
            let expected = Base64.encode(HMAC.sha256(Array("\(id).\(timestamp).".utf8) + request.body, key: key))
            return signatures.split(separator: " ").contains("v1,\(expected)")
        }
    }

    private struct Payload: Decodable {
        struct Topic: Decodable {
            var id: String
            var name: String
        }

        var topic: Topic
        var message: Message
    }

    /// Beyond this many, a push is answered 507 and not recorded.
    private static let pushLimit = 1_000_000

    /// What `--push-allow` must hold.
    package private(set) var address = HostPort(host: "127.0.0.1", port: 0)

    /// Given each push in place of `pushes(to:)`, so that a long run does not keep them all.
    var onPush: ((Push) -> Void)?

    private var server: HTTPServer?
    private var scripts: [String: [Answer]] = [:]
    private var pushes: [String: [Push]] = [:]
    private var pushCount = 0

    /// Listens until `close()`.
    package init(address wanted: HostPort = HostPort(host: "127.0.0.1", port: 0)) async throws {
        let server = HTTPServer(loop: CoreActor.loop) { _ in
            HTTPResponse(status: 400)
        } handler: { request in
            await self.answer(request)
        }
        self.server = server
        address = HostPort(host: wanted.host, port: try await server.listen(on: wanted).port)
    }

    package func url(of device: String) -> String {
        "http://\(address)/\(device.percentEncoded())"
    }

    /// The device gives these answers to its next pushes, and 200 after them.
    package func script(_ device: String, _ answers: [Answer]) {
        scripts[device] = answers
    }

    /// In order of arrival.
    package func pushes(to device: String) -> [Push] {
        pushes[device] ?? []
    }

    /// Returns once the device has been sent each of the messages in a push that it answers with success.
    package func waitForDelivery(of ids: [String], to device: String) async throws(DrillError) {
        var missing = Set(ids)
        try await Wait.until("\(device) has every push; it lacks \(missing.count) of \(ids.count)") {
            missing.subtract(pushes(to: device).filter { (200..<300).contains($0.status) }.map(\.message.id))
            return missing.isEmpty
        }
    }

    package func close() async {
        await server.take()?.shutDown(grace: .zero)
    }

    private func answer(_ request: HTTPRequest) async -> HTTPResponse {
        guard request.method == "POST", let device = request.path.first,
            let payload = try? JSON.decode(Payload.self, from: request.body)
        else { return HTTPResponse(status: 400) }
        guard pushCount < Self.pushLimit else { return HTTPResponse(status: 507) }
        let answer = scripts[device]?.first ?? .status(200)
        scripts[device] = scripts[device].map { Array($0.dropFirst()) }
        pushCount += 1
        let push = Push(
            topicID: payload.topic.id, topicName: payload.topic.name, message: payload.message,
            status: answer.status, arrivedAt: SystemClock.monotonic, request: request)
        if let onPush { onPush(push) } else { pushes[device, default: []].append(push) }
        if answer.delay > .zero { await CoreActor.loop.sleep(for: answer.delay) }
        return HTTPResponse(status: answer.status)
    }
}
