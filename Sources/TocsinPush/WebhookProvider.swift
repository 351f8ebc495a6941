import TocsinCrypto
import TocsinDispatch
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinMessaging
import TocsinModel

/// Posts messages to URLs, signed by the Standard Webhooks scheme (https://www.standardwebhooks.com).
@CoreActor
package final class WebhookProvider: PushProvider {
    private let client: HTTPClient
    private let allowList: AllowList
    private let time: () -> Int64
    private let logger: Logger
    private var failureLog = RepeatFilter()

    /// `time` gives milliseconds since 1970, which receivers compare with their own clocks.
    package init(client: HTTPClient, allowList: AllowList, time: @escaping () -> Int64, logger: Logger) {
        self.client = client
        self.allowList = allowList
        self.time = time
        self.logger = logger
    }

    package func check(token: String) throws(Problem) { try allowList.check(token) }

    package func send(_ push: Push) async -> ProviderAnswer {
        do {
            // The list may have changed since the device was registered, or differ from node to node.
            try allowList.check(push.device.token)
            let response = try await client.send(request(for: push))
            switch response.status {
            case 200..<300:
                return .finished(.delivered)
            case 404, 410:
                return .deviceGone(reason: "The webhook answered \(response.status).")
            default:
                noteFailure("it answered \(response.status)", of: push)
                let seconds = response.headers["Retry-After"].flatMap { UInt32($0) }
                return .finished(.deferred(retryAfter: seconds.map { .seconds($0) }))
            }
        } catch {
            noteFailure("\(error)", of: push)
            return .finished(.unreachable)
        }
    }

    private func request(for push: Push) -> OutgoingRequest {
        var writer = JSONWriter()
        writer.beginObject()
        writer.key("topic")
        writer.beginObject()
        writer.field("id", push.topic.id.description)
        writer.field("name", push.topic.name)
        writer.endObject()
        writer.key("message")
        writer.raw(push.message.json)
        writer.endObject()
        let timestamp = String(time() / 1000)
        let signature = HMAC.sha256(
            Array("\(push.message.id).\(timestamp).".utf8) + writer.bytes, key: push.device.secret)
        let headers = [
            ("Content-Type", "application/json"), ("User-Agent", "Tocsin"), ("webhook-id", push.message.id),
            ("webhook-timestamp", timestamp), ("webhook-signature", "v1," + Base64.encode(signature)),
        ]
        return OutgoingRequest(
            method: "POST", url: push.device.token, headers: headers, body: writer.bytes,
            timeout: DispatchLimits.sendTimeout)
    }

    private func noteFailure(_ cause: String, of push: Push) {
        guard failureLog.admits(push.device.id) else { return }
        logger.warning("A push failed and will be tried again", ["device": push.device.id, "cause": cause])
    }
}
