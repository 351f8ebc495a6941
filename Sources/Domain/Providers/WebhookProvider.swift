import TocsinAccounts
import TocsinCollections
import TocsinCrypto
import TocsinDelivery
import TocsinDispatch
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords

/// Posts messages to URLs, signed by the Standard Webhooks scheme (https://www.standardwebhooks.com).
@CoreActor
package final class WebhookProvider: PushProvider {
    /// How many URLs are remembered to have passed the allow list.
    static let allowedURLLimit = 4096

    private let client: HTTPClient
    private let allowList: AllowList
    private let time: () -> Int64
    private var allowedURLs = BoundedCache<String, Void>(limit: allowedURLLimit)

    /// `time` gives milliseconds since 1970, which receivers compare with their own clocks.
    package init(client: HTTPClient, allowList: AllowList, time: @escaping () -> Int64) {
        self.client = client
        self.allowList = allowList
        self.time = time
    }

    package func admit(token: String, options: DeviceOptions) throws(Problem) -> DeviceOptions {
        try allowList.check(token)
        return options
    }

    package func server(of token: String) -> String? { ParsedURL(token)?.origin }

    package func send(_ push: Push) async -> ProviderAnswer {
        guard case .alert(let alert) = push.content else {
            return ProviderAnswer(.refused, "A webhook takes no background push.")
        }
        do {
            // The list may have changed since the device was registered, or differ from node to node.
            if allowedURLs[push.device.token] == nil {
                try allowList.check(push.device.token)
                allowedURLs[push.device.token] = ()
            }
        } catch {
            return ProviderAnswer(.misconfigured, error.detail)
        }
        do {
            let response = try await client.send(request(for: alert, to: push.device))
            let verdict: ProviderAnswer.Verdict =
                switch response.status {
                case 200..<300: .accepted
                case 404, 410: .deviceGone(since: nil)
                default: .deferred(retryAfter: RetryAfter.parse(response.headers["Retry-After"], now: time()))
                }
            return ProviderAnswer(verdict, "The webhook answered \(response.status).")
        } catch {
            return ProviderAnswer(.unreachable, error.description)
        }
    }

    package func checkSettings() -> ProviderAnswer { ProviderAnswer(.accepted, allowList.summary) }

    private func request(for alert: Alert, to device: Registration) -> OutgoingRequest {
        var writer = JSONWriter(capacity: 256 + alert.json.count)
        writer.beginObject()
        writer.key("topic")
        writer.beginObject()
        writer.field("id", alert.topicID)
        writer.field("name", alert.topicName)
        writer.endObject()
        writer.key("message")
        writer.raw(alert.json)
        writer.endObject()
        let timestamp = String(time() / 1000)
        let signature = HMAC.sha256(
            Array("\(alert.messageID).\(timestamp).".utf8) + writer.bytes, key: device.secret)
        let headers = [
            ("Content-Type", "application/json"), ("User-Agent", "Tocsin"), ("webhook-id", alert.messageID),
            ("webhook-timestamp", timestamp), ("webhook-signature", "v1," + Base64.encode(signature)),
        ]
        return OutgoingRequest(
            method: "POST", url: device.token, headers: headers, body: writer.bytes,
            timeout: DispatchLimits.sendTimeout)
    }
}
