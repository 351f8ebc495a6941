import TocsinAccounts
import TocsinCrypto
import TocsinDelivery
import TocsinEventLoop
import TocsinHTTP2
import TocsinModel
import TocsinNghttp2
import TocsinRecords

/// Pushes to Apple's devices, through the Apple Push Notification service.
@CoreActor
package final class APNsProvider: PushProvider {
    static let productionServer = HostPort(host: "api.push.apple.com", port: 443)
    static let sandboxServer = HostPort(host: "api.sandbox.push.apple.com", port: 443)
    /// Apple's tokens have 64 digits or more, and no fixed length.
    nonisolated static let tokenDigitLimit = 512
    /// Encoded alerts that are kept for further devices. The memory is emptied when it is full.
    static let notificationLimit = 64

    private let production: APNsEnvironment
    private let sandbox: APNsEnvironment
    private let time: () -> Int64
    /// Each holds on to its alert, so no other can come to have the same identifier.
    private var notifications: [ObjectIdentifier: APNsNotification] = [:]

    /// - Parameters:
    ///   - server: Stands in for both of Apple's.
    ///   - time: Gives milliseconds since 1970, which Apple compares with its own clock.
    package init(credentials: APNsCredentials, server: HostPort?, caFile: String?, time: @escaping () -> Int64) throws {
        let context = try ClientTLSContext(applicationProtocol: "h2", caFile: caFile)
        production = APNsEnvironment(
            server: server ?? Self.productionServer, context: context, credentials: credentials, time: time)
        sandbox = APNsEnvironment(
            server: server ?? Self.sandboxServer, context: context, credentials: credentials, time: time)
        self.time = time
    }

    package func admit(token: String, options: DeviceOptions) throws(Problem) -> DeviceOptions {
        guard Self.isWellFormed(token) else {
            throw .invalid(
                "token", "An APNs token must be the device token's bytes in hexadecimal.")
        }
        return options
    }

    package func send(_ push: Push) async -> ProviderAnswer {
        // A node that was not set up for APNs may have taken the registration unchecked.
        guard Self.isWellFormed(push.device.token) else {
            return ProviderAnswer(.deviceGone(since: nil), "The token is not hexadecimal. The app must register again.")
        }
        let environment = push.device.isSandbox ? sandbox : production
        return await environment.send(request(for: push), toDevice: push.device.id)
    }

    /// Apple judges the key before the device token, so a complaint about a made-up one clears the key.
    package func checkSettings() async -> ProviderAnswer {
        let request = HTTP2Request(
            path: "/3/device/" + String(repeating: "0", count: 64),
            headers: APNsNotification.backgroundHeaders,
            body: APNsNotification.backgroundPayload)
        let probes = [("production", production), ("the sandbox", sandbox)].map { name, environment in
            Task { (name: name, answer: await environment.probe(request)) }
        }
        let results = [await probes[0].value, await probes[1].value]
        let working = results.filter { $0.answer.verdict.isFinal && $0.answer.verdict != .refused }.map(\.name)
        guard !working.isEmpty else { return results[0].answer }
        return ProviderAnswer(.accepted, "Apple takes the key in \(working.joined(separator: " and ")).")
    }

    private static func isWellFormed(_ token: String) -> Bool {
        (1...tokenDigitLimit).contains(token.utf8.count) && Hex.isValid(token)
    }

    private func request(for push: Push) -> HTTP2Request {
        let path = "/3/device/" + push.device.token
        guard case .alert(let alert) = push.content else {
            return HTTP2Request(
                path: path, headers: APNsNotification.backgroundHeaders, body: APNsNotification.backgroundPayload)
        }
        let notification = notification(for: alert)
        return HTTP2Request(
            path: path, headers: notification.headers(atMilliseconds: time()),
            body: notification.payload(badge: push.badge))
    }

    private func notification(for alert: Alert) -> APNsNotification {
        if let known = notifications[ObjectIdentifier(alert)] { return known }
        if notifications.count >= Self.notificationLimit { notifications = [:] }
        let notification = APNsNotification(alert)
        notifications[ObjectIdentifier(alert)] = notification
        return notification
    }
}
