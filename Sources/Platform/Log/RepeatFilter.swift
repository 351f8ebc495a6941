/// Keeps a fault that recurs many times a second from flooding the log.
package struct RepeatFilter: Sendable {
    static let quietPeriod = Duration.seconds(60)
    /// The most subjects that are let through in one period.
    static let subjectLimit = 256

    private var seen: Set<String> = []
    private var since = ContinuousClock.now

    package init() {}

    /// True the first time that a subject comes up in each period.
    package mutating func admits(_ subject: String) -> Bool {
        if since.duration(to: .now) > Self.quietPeriod { self = RepeatFilter() }
        return seen.count < Self.subjectLimit && seen.insert(subject).inserted
    }
}
