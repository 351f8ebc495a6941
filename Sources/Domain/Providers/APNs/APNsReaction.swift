import TocsinDelivery
import TocsinModel

/// What to make of one answer from Apple.
struct APNsReaction: Equatable {
    struct Steps: OptionSet {
        let rawValue: UInt8

        /// Later pushes leave on a new connection.
        static let reconnect = Steps(rawValue: 1)
        /// That new connection gets a new token.
        static let signAnew = Steps(rawValue: 2)
        /// Send the push again at once. The answer stands, and pauses, only if it recurs.
        static let resendOnce = Steps(rawValue: 4)
        /// Every device would get this answer, so stop asking for a while.
        static let pause = Steps(rawValue: 8)
        /// It blames the device, yet a wrong setting would give it for every device.
        static let doubt = Steps(rawValue: 16)
    }

    private struct Body: Decodable {
        var reason: String?
        var timestamp: Int64?
    }

    static let accepted = APNsReaction(.accepted, "APNs accepted the push.")
    static let reasonByteLimit = 64
    static let tokenUpdateDelay = Duration.seconds(60)

    let answer: ProviderAnswer
    let steps: Steps

    private init(_ verdict: ProviderAnswer.Verdict, _ text: String, _ steps: Steps = []) {
        answer = ProviderAnswer(verdict, text)
        self.steps = steps
    }

    static func to(status: Int, body: [UInt8], retryAfter: Duration? = nil) -> APNsReaction {
        guard status != 200 else { return accepted }
        let (reason, timestamp) = parse(body)
        let known =
            toSettings(reason) ?? toDevice(status: status, reason: reason, since: timestamp)
            ?? toPush(status: status, retryAfter: retryAfter)
        return known.introduced(by: "APNs answered \(status)\(reason.isEmpty ? "" : " ")\(reason)")
    }

    /// Nil unless the GOAWAY gives a reason that lies with this server.
    static func to(goAwayData data: [UInt8]) -> APNsReaction? {
        let reason = parse(data).reason
        return toSettings(reason)?.introduced(by: "APNs closed the connection with \(reason)")
    }

    private func introduced(by introduction: String) -> APNsReaction {
        APNsReaction(answer.verdict, "\(introduction): \(answer.text)", steps)
    }

    /// The reason goes into logs and trails, so only a plain word is taken.
    private static func parse(_ bytes: [UInt8]) -> (reason: String, timestamp: Int64?) {
        let body = try? JSON.decode(Body.self, from: bytes)
        let reason = body?.reason ?? ""
        let isPlain = reason.utf8.count <= reasonByteLimit && reason.allSatisfy { $0.isASCII && $0.isLetter }
        return (isPlain ? reason : "", body?.timestamp)
    }

    private static func toSettings(_ reason: String) -> APNsReaction? {
        let startOver: Steps = [.reconnect, .signAnew, .pause]
        return switch reason {
        case "BadTopic", "MissingTopic", "TopicDisallowed":
            // A connection knows only the bundle IDs that the team had when it was opened.
            .init(
                .misconfigured, "set --apns-topic to the bundle ID of an app that the key may push to.",
                [.reconnect, .pause])
        case "ExpiredProviderToken":
            .init(
                .misconfigured, "it takes a new token for an old one. Check this machine's clock.",
                [startOver, .resendOnce])
        case "UnrelatedKeyIdInToken":
            .init(.misconfigured, "check that --apns-key-id is the ID of this key.", [.reconnect, .resendOnce, .pause])
        case "InvalidProviderToken", "MissingProviderToken", "BadCertificate":
            .init(
                .misconfigured,
                "check that --apns-key-file, --apns-key-id and --apns-team-id belong together, that the key has not "
                    + "been revoked, and that this machine's clock is right.", startOver)
        case "BadCertificateEnvironment", "BadEnvironmentKeyIdInToken", "BadEnvironmentKeyInToken":
            .init(
                .misconfigured,
                "the key is not for this device's environment. Use one that is, or register the device with the other "
                    + "\"environment\".", startOver)
        case "TooManyProviderTokenUpdates":
            .init(.deferred(retryAfter: tokenUpdateDelay), "the signed token has changed too often.", .pause)
        case "IdleTimeout":
            .init(.deferred(retryAfter: nil), "the connection was idle for too long.", [.reconnect, .resendOnce])
        default:
            nil
        }
    }

    private static func toDevice(status: Int, reason: String, since: Int64?) -> APNsReaction? {
        switch (status, reason) {
        case (400, "BadDeviceToken"):
            .init(
                .deviceGone(since: nil),
                "the token is not valid in this environment. Builds from Xcode must register with \"environment\": "
                    + "\"sandbox\", and all others with \"production\".", .doubt)
        case (400, "DeviceTokenNotForTopic"):
            .init(.deviceGone(since: nil), "the token is from another app than the one in --apns-topic.", .doubt)
        case (410, "Unregistered"), (410, "ExpiredToken"):
            .init(.deviceGone(since: since), "the app was removed, or its token has expired. It must register again.")
        case (403, "Forbidden"):
            .init(.refused, "the key may not send this push. Check its permissions in Apple's developer account.")
        default:
            nil
        }
    }

    private static func toPush(status: Int, retryAfter: Duration?) -> APNsReaction {
        switch status {
        case 403: .init(.misconfigured, "check the key and its permissions in Apple's developer account.", .pause)
        case 404, 405: .init(.refused, "it does not know this request. Check --apns-url.")
        case 413: .init(.refused, "the push is too large. The app gets the message when it syncs.")
        case 429: .init(.deferred(retryAfter: retryAfter), "this device is getting too many pushes.")
        case 400..<500: .init(.refused, "it will not take this push. The app gets the message when it syncs.")
        case 503: .init(.deferred(retryAfter: retryAfter), "it is out of service for now.", .reconnect)
        default: .init(.deferred(retryAfter: retryAfter), "it has trouble of its own.")
        }
    }
}
