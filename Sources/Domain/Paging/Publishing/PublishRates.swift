import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords

/// Holds each credential to a number of messages a second. Batches of metrics and test pushes count as messages.
@CoreActor
package final class PublishRates {
    private struct Sender: Hashable {
        let user: UserID
        let credential: Credential
    }

    private let records: Records
    private let perSecond: Int
    private var limiter: RateLimiter<Sender>?

    /// A rate of zero is no limit.
    package init(records: Records, perSecond: Int) {
        self.records = records
        self.perSecond = perSecond
        guard perSecond > 0 else { return }
        limiter = RateLimiter(interval: .seconds(1) / perSecond, burst: 2 * min(perSecond, 1 << 30))
    }

    package func count(_ caller: Caller) throws(Problem) {
        let sender = Sender(user: caller.user, credential: caller.credential)
        guard limiter?.take(for: sender, at: records.uptime) == false else { return }
        throw Problem(
            status: 429, code: "rate_limited", detail: "A token may publish \(perSecond) messages a second. Slow down.")
    }
}
