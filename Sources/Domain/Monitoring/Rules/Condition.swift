import TocsinModel
import TocsinReplication
import TocsinUnicode

/// A rule's settings, once they are known to be sound, and what they make of one group's summaries.
struct Condition: Sendable {
    enum Finding: Equatable, Sendable {
        case holds(String)
        case over(String)
        /// There is no reason to open an incident, nor to resolve one.
        case undecided
        /// The values are of a kind that the statistic cannot be taken of.
        case unfit(String)
    }

    /// The window and the time for which the condition must hold, together.
    static let spanSecondsLimit = 6 * 3600

    /// With the defaults filled in.
    let settings: RuleSettings
    private let series: SeriesQuery
    private let windowMinutes: Int64
    /// How many windows must hold, each a minute after the last.
    private let windowCount: Int64

    init(_ given: RuleSettings) throws(Problem) {
        let lasting = given.forSeconds ?? 0
        let window = given.windowSeconds ?? (lasting > 0 ? 60 : 300)
        try require(window, named: "windowSeconds", in: 60...Self.spanSecondsLimit)
        try require(lasting, named: "forSeconds", in: 0...(Self.spanSecondsLimit - window))
        try require(given.minCount, named: "minCount", in: 1...1_000_000_000)
        try require(given.priority, named: "priority", in: Priority.range)
        guard window.isMultiple(of: 60), lasting.isMultiple(of: 60) else {
            throw .invalid("field", "\"windowSeconds\" and \"forSeconds\" must be whole minutes.")
        }
        try Self.checkThreshold(of: given)
        series = try SeriesQuery(
            measurement: given.measurement, field: given.field, groupBy: given.groupBy ?? [], filter: given.where ?? [:]
        )
        windowMinutes = Int64(window / 60)
        windowCount = Int64(max(lasting / 60, 1))
        var settings = given
        settings.windowSeconds = window
        settings.forSeconds = lasting
        settings.minCount = given.minCount ?? 1
        settings.priority = given.priority ?? Transition.defaultPriority
        self.settings = settings
    }

    /// Whether it can hold for a group that has sent nothing.
    var holdsForSilence: Bool {
        settings.statistic == .noData || (settings.statistic == .count && settings.below != nil)
    }

    var spanMilliseconds: Int64 { (windowMinutes + windowCount - 1) * MetricLimits.minute }

    /// The minutes that are judged, and the one under way.
    func query(endingAt end: UnixMilliseconds) -> SeriesQuery {
        var query = series
        query.range = (end - spanMilliseconds)..<(end + 2 * MetricLimits.minute)
        return query
    }

    /// Such as `host=a, path=/b`.
    func label(of group: [String]) -> String {
        zip(series.groupBy, group).map { "\($0)=\($1)" }.joined(separator: ", ")
    }

    /// - Parameter trustsSilence: Points could have come during all of the time that is judged.
    func finding(in minutes: [UnixMilliseconds: Summary], endingAt end: UnixMilliseconds, trustsSilence: Bool)
        -> Finding
    {
        let subject = "\(settings.field) in \(settings.measurement)"
        let span = Phrase.time(milliseconds: spanMilliseconds)
        if settings.statistic == .noData {
            guard minutes.isEmpty else { return .over("Values of \(subject) are coming again.") }
            return trustsSilence ? .holds("No values of \(subject) have come for \(span).") : .undecided
        }
        if minutes.isEmpty, !holdsForSilence {
            return trustsSilence ? .over("No values of \(subject) have come for \(span).") : .undecided
        }
        let latest = window(of: minutes, endingAt: end)
        let isShare = settings.statistic == .share
        if settings.statistic != .count, latest.count > 0, (isShare ? latest.textCount : latest.numberCount) == 0 {
            let need = isShare ? "strings or booleans" : "numbers"
            return .unfit("A \(settings.statistic.rawValue) needs \(need), and the values of \(subject) are not.")
        }
        guard let value = statistic(of: latest) else { return .undecided }
        let account =
            "The \(statisticName) of \(subject) is \(text(value)), from \(latest.count) values in "
            + Phrase.time(milliseconds: windowMinutes * MetricLimits.minute) + "."
        guard isPastThreshold(value) else { return .over(account) }
        let hasLasted = (1..<windowCount).allSatisfy { back in
            statistic(of: window(of: minutes, endingAt: end - back * MetricLimits.minute)).map(isPastThreshold) ?? false
        }
        guard hasLasted, trustsSilence || !holdsForSilence else { return .undecided }
        let threshold = settings.above.map { "above \(text($0))" } ?? "below \(text(settings.below ?? 0))"
        let lasting =
            windowCount > 1
            ? "has been \(threshold) for \(Phrase.time(seconds: settings.forSeconds ?? 0))" : "is \(threshold)"
        let commonest = latest.commonestTexts.prefix(5).map { "\($0): \($1)" }
        return .holds((["\(account) It \(lasting)."] + commonest).joined(separator: "\n"))
    }

    private var statisticName: String {
        guard settings.statistic == .share else { return settings.statistic.rawValue }
        return "share of " + (settings.equals.map { "\"\($0)\"" } ?? "anything but \"\(settings.notEquals ?? "")\"")
            + " among the values"
    }

    private func text(_ value: Double) -> String {
        settings.statistic == .share ? Phrase.number(value * 100) + "%" : Phrase.number(value)
    }

    private func isPastThreshold(_ value: Double) -> Bool {
        settings.above.map { value > $0 } ?? settings.below.map { value < $0 } ?? false
    }

    private func window(of minutes: [UnixMilliseconds: Summary], endingAt end: UnixMilliseconds) -> Summary {
        (1...windowMinutes).compactMap { minutes[end - $0 * MetricLimits.minute] }.reduce(into: Summary()) {
            $0.merge($1)
        }
    }

    private func statistic(of window: Summary) -> Double? {
        guard window.count >= settings.minCount ?? 1 || settings.statistic == .count else { return nil }
        switch settings.statistic {
        case .mean: return window.mean
        case .min: return window.min
        case .max: return window.max
        case .p95: return window.p95
        case .count, .noData: return Double(window.count)
        case .share:
            guard window.textCount > 0 else { return nil }
            let value = (settings.equals ?? settings.notEquals ?? "").cut(toByteCount: MetricLimits.valueBytes)
            let matches = window.texts[value] ?? 0
            return Double(settings.equals == nil ? window.textCount - matches : matches) / Double(window.textCount)
        }
    }

    private static func checkThreshold(of settings: RuleSettings) throws(Problem) {
        let thresholds = [settings.above, settings.below].compactMap(\.self)
        let values = [settings.equals, settings.notEquals].compactMap(\.self)
        guard thresholds.count == (settings.statistic == .noData ? 0 : 1), thresholds.allSatisfy(\.isFinite) else {
            throw .invalid("field", "Give one of \"above\" and \"below\", or for \"noData\" neither.")
        }
        guard values.count == (settings.statistic == .share ? 1 : 0),
            values.allSatisfy({ $0.utf8.count <= MetricLimits.seriesBytes })
        else {
            throw .invalid(
                "field",
                "A \"share\" needs \"equals\" or \"notEquals\", a short string or a boolean. Other statistics take neither."
            )
        }
        guard settings.statistic != .share || (0...1).contains(thresholds[0]) else {
            throw .invalid("field", "A share is from 0 to 1, so 5% is 0.05.")
        }
    }
}
