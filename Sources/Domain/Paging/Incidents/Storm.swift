import TocsinReplication
import TocsinUnicode

/// Folds the pushes that one receiver gets while many incidents call at once: the first few go out, and then one
/// summary for each interval.
package struct Storm {
    /// More incidents than this within `period` are a storm.
    package static let firstFew = 5
    static let period: Int64 = 60_000
    /// Further incidents are folded too, and are not counted.
    static let incidentLimit = 10_000

    /// The incidents that have called lately, and when they last did.
    private var calls: [String: (at: UnixMilliseconds, title: String)] = [:]
    private var prunedAt: UnixMilliseconds = 0
    private var lastSummaryAt: UnixMilliseconds = 0
    /// No summary goes out before then.
    package private(set) var nextSummaryAt: UnixMilliseconds = 0

    package init() {}

    /// The ids and titles of what a summary stands for, with the latest first.
    package var subjects: [(id: String, title: String)] {
        calls.sorted { ($0.value.at, $0.key) > ($1.value.at, $1.key) }.map { ($0.key, $0.value.title) }
    }

    /// Returns whether the push goes out by itself.
    package mutating func admits(_ id: String, title: @autoclosure () -> String, at now: UnixMilliseconds) -> Bool {
        if abs(now - prunedAt) >= 1000 {
            let lapsed = calls.lazy.filter { abs(now - $0.value.at) > Self.period }.map(\.key)
            for id in Array(lapsed) { calls[id] = nil }
            prunedAt = now
        }
        if calls.count < Self.incidentLimit || calls[id] != nil { calls[id] = (now, title()) }
        return calls.count <= Self.firstFew
    }

    /// A time that was set by a clock that was ahead is not waited for.
    package func isSummaryDue(at now: UnixMilliseconds) -> Bool {
        now >= nextSummaryAt || nextSummaryAt - now > Self.period
    }

    /// Brings the next summary forward for an incident that repeats sooner, and returns whether that was needed.
    @discardableResult
    package mutating func hasten(forIntervalSeconds interval: Int64?) -> Bool {
        guard let interval, lastSummaryAt + interval * 1000 < nextSummaryAt else { return false }
        nextSummaryAt = lastSummaryAt + interval * 1000
        return true
    }

    /// Takes out an incident that no longer calls.
    package mutating func forget(_ id: String) { calls[id] = nil }

    /// - Parameter intervalSeconds: That of the incident whose push the summary takes the place of.
    package mutating func summarized(at now: UnixMilliseconds, intervalSeconds: Int64?) {
        lastSummaryAt = now
        nextSummaryAt = now + min(Self.period, (intervalSeconds ?? Self.period) * 1000)
    }

    /// What a summary says.
    package static func summary(of titles: [String], areResolved: Bool) -> (title: String, body: String) {
        let subject = titles.count == 1 ? "1 incident is" : "\(titles.count) incidents are"
        let rest = titles.count > firstFew ? ["…and \(titles.count - firstFew) more."] : []
        let lines = titles.prefix(firstFew).map { $0.cut(toByteCount: MessageIntake.titleByteLimit) } + rest
        return ("\(subject) \(areResolved ? "resolved" : "open")", lines.joined(separator: "\n"))
    }
}
