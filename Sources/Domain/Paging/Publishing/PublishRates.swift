import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords

/// Holds each credential, and each user's together, to a number of messages a second. Batches of metrics and test pushes count as messages.
@CoreActor
package final class PublishRates {
    /// A user's credentials together may publish as much as this many, so a storm from a few stops no other.
    private static let credentialsPerUser = 10

    private struct Sender: Hashable {
        let user: UserID
        let credential: Credential
    }

    private let records: Records
    private let perSecond: Int
    private var limiter: RateLimiter<Sender>?
    private var userLimiter: RateLimiter<UserID>?
    /// What each credential may publish beyond its user's limit, so that a quiet sender's alert always gets through.
    private var reserves = RateLimiter<Sender>(interval: .seconds(10), burst: 5)

    /// A rate of zero is no limit.
    package init(records: Records, perSecond: Int) {
        self.records = records
        self.perSecond = perSecond
        guard perSecond > 0 else { return }
        let interval = Duration.seconds(1) / perSecond
        let burst = 2 * min(perSecond, 1 << 30)
        limiter = RateLimiter(interval: interval, burst: burst)
        userLimiter = RateLimiter(interval: interval / Self.credentialsPerUser, burst: burst * Self.credentialsPerUser)
    }

    package func count(_ caller: Caller) throws(Problem) {
        guard perSecond > 0 else { return }
        let sender = Sender(user: caller.user, credential: caller.credential)
        let now = records.uptime
        guard limiter?.take(for: sender, at: now) == true else { throw Self.refusal(of: "A token", over: perSecond) }
        if userLimiter?.take(for: caller.user, at: now) == true || reserves.take(for: sender, at: now) { return }
        limiter?.giveBack(for: sender)
        throw Self.refusal(of: "One user's tokens together", over: perSecond * Self.credentialsPerUser)
    }

    private static func refusal(of subject: String, over limit: Int) -> Problem {
        Problem(
            status: 429, code: "rate_limited", detail: "\(subject) may publish \(limit) messages a second. Slow down.")
    }
}
