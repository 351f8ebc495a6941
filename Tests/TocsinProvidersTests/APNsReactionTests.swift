import Testing

@testable import TocsinDelivery
@testable import TocsinProviders

struct APNsReactionTests {
    private func reaction(_ status: Int, _ reason: String) -> APNsReaction {
        .to(status: status, body: Array(#"{"reason": "\#(reason)"}"#.utf8))
    }

    @Test func everyDocumentedAnswerHasItsReaction() {
        let (gone, later) = (
            ProviderAnswer.Verdict.deviceGone(since: nil), ProviderAnswer.Verdict.deferred(retryAfter: nil)
        )
        let table: [(Int, String, ProviderAnswer.Verdict, APNsReaction.Steps)] = [
            (400, "BadDeviceToken DeviceTokenNotForTopic", gone, .doubt),
            (400, "BadTopic MissingTopic TopicDisallowed", .misconfigured, [.reconnect, .pause]),
            (400, "BadCollapseId BadExpirationDate BadMessageId BadPriority DuplicateHeaders", .refused, []),
            (400, "InvalidPushType MissingDeviceToken PayloadEmpty", .refused, []),
            (400, "IdleTimeout", later, [.reconnect, .resendOnce]),
            (403, "ExpiredProviderToken", .misconfigured, [.reconnect, .signAnew, .resendOnce, .pause]),
            (403, "UnrelatedKeyIdInToken", .misconfigured, [.reconnect, .resendOnce, .pause]),
            (
                403, "InvalidProviderToken MissingProviderToken BadCertificate", .misconfigured,
                [.reconnect, .signAnew, .pause]
            ),
            (
                403, "BadCertificateEnvironment BadEnvironmentKeyIdInToken BadEnvironmentKeyInToken", .misconfigured,
                [.reconnect, .signAnew, .pause]
            ),
            (403, "Forbidden", .refused, []),
            (404, "BadPath", .refused, []),
            (405, "MethodNotAllowed", .refused, []),
            (410, "Unregistered ExpiredToken", gone, []),
            (413, "PayloadTooLarge", .refused, []),
            (429, "TooManyRequests", later, []),
            (429, "TooManyProviderTokenUpdates", .deferred(retryAfter: .seconds(60)), .pause),
            (500, "InternalServerError", later, []),
            (503, "ServiceUnavailable Shutdown", later, .reconnect),
        ]
        for (status, reasons, verdict, steps) in table {
            for reason in reasons.split(separator: " ").map(String.init) {
                let found = reaction(status, reason)
                #expect(found.answer.verdict == verdict && found.steps == steps, "\(reason)")
                #expect(found.answer.text.hasPrefix("APNs answered \(status) \(reason): "))
            }
        }
    }

    @Test func anUnknownReasonNeverDisablesADevice() {
        for status in 201..<600 {
            #expect(reaction(status, "Novel").answer.verdict != .deviceGone(since: nil))
            #expect(APNsReaction.to(status: status, body: [0xFF]).answer.verdict != .deviceGone(since: nil))
        }
    }

    @Test func aGoneAnswerCarriesItsTimeInMilliseconds() {
        let body = Array(#"{"reason": "Unregistered", "timestamp": 1700000000123}"#.utf8)
        #expect(APNsReaction.to(status: 410, body: body).answer.verdict == .deviceGone(since: 1_700_000_000_123))
    }

    @Test func onlyAPlainReasonIsRepeated() {
        #expect(reaction(500, "no route for /3/device/abcd").answer.text.hasPrefix("APNs answered 500: "))
    }
}
