/// The checker's findings on incidents: each pages until it is answered, is quiet from then on, and ends up in the same
/// state on every node.
struct IncidentVerdict: Encodable, Equatable, Sendable {
    private enum CodingKeys: CodingKey {
        case incidents, answers, longestSilenceMilliseconds, pagesAfterAnswers
    }

    /// A page may be on its way when its answer is taken.
    private static let graceMilliseconds = 2_000
    /// Paging has stopped when there has been no page for this long.
    private static let silenceLimitMilliseconds = 2 * History.Incident.interval
    /// The cluster's time is the median of several clocks, and the drill has its own.
    private static let earlinessLimitMilliseconds = 100

    let incidents: Int
    let answers: Int
    /// The longest time for which an unanswered incident did not page.
    private(set) var longestSilenceMilliseconds = 0
    private(set) var pagesAfterAnswers = 0
    private(set) var broken: [String] = []

    init(_ history: History) {
        incidents = history.incidents.count
        answers = history.incidents.map(\.answers.count).reduce(0, +)
        for (index, incident) in history.incidents.enumerated() {
            let name = "Incident \(index + 1) (\(incident.key))"
            checkPaging(of: incident, named: name, end: history.duration)
            checkQuiet(of: incident, named: name, in: history)
            checkStates(of: incident, named: name, in: history)
        }
    }

    var summary: String {
        "\(incidents) incidents got \(answers) answers, with at most \(Figure.time(longestSilenceMilliseconds)) between "
            + "pages, and \(pagesAfterAnswers) pages after an answer."
    }

    /// Promise 7: a page ends only by an answer to that page.
    private mutating func checkPaging(of incident: History.Incident, named name: String, end: Int) {
        if incident.pages.isEmpty { broken.append("\(name) never paged.") }
        var unanswered: [History.Span] = []
        var start = incident.firedAt
        for answer in incident.answers {
            if start < answer.span.start { unanswered.append(History.Span(start: start, end: answer.span.start)) }
            start = answer.span.end + (answer.kind.snoozeMilliseconds ?? end)
        }
        if start < end { unanswered.append(History.Span(start: start, end: end)) }
        let silences = unanswered.flatMap { span in
            let times = [span.start] + incident.pages.filter((span.start...span.end).contains).sorted() + [span.end]
            return zip(times.dropFirst(), times).map { $0 - $1 }
        }
        let longest = silences.max() ?? 0
        longestSilenceMilliseconds = max(longestSilenceMilliseconds, longest)
        if longest > Self.silenceLimitMilliseconds {
            broken.append("\(name) did not page for \(Figure.time(longest)) while unanswered.")
        }
    }

    /// Promise 8: an answered page stays quiet until its snooze ends.
    private mutating func checkQuiet(of incident: History.Incident, named name: String, in history: History) {
        var quiet: [History.Span] = []
        for (index, answer) in incident.answers.enumerated() {
            let start = Self.timeKnownToAll(of: answer, in: history) + Self.graceMilliseconds
            // A snooze may take the place of an earlier answer.
            let ends = incident.answers[index...].compactMap { later in
                later.kind.snoozeMilliseconds.map { later.span.start + $0 - Self.earlinessLimitMilliseconds }
            }
            quiet.append(History.Span(start: start, end: ends.min() ?? .max))
        }
        let lateCount = incident.pages.count { time in quiet.contains { $0.start < time && time < $0.end } }
        pagesAfterAnswers += lateCount
        if lateCount > 0 { broken.append("\(name) paged after its answer: \(lateCount).") }
        if let first = quiet.first(where: { $0.end > history.duration }),
            history.duration - first.start < Self.silenceLimitMilliseconds
        {
            broken.append("The drill ended too soon to show that \(name) stays quiet.")
        }
    }

    private mutating func checkStates(of incident: History.Incident, named name: String, in history: History) {
        let states = Set(incident.states.values)
        let account = incident.states.sorted { $0.key < $1.key }.map { "\($1) on \($0)" }.joined(separator: ", ")
        if states.count != 1 {
            broken.append("\(name) is not the same on all nodes: \(account).")
        } else if !states.isSubset(of: Self.rightStates(of: incident, at: history.duration)) {
            broken.append("\(name) is not in the state that its answers ask for: \(account).")
        }
    }

    /// The side of a split that has not heard an answer pages until the cluster has settled.
    private static func timeKnownToAll(of answer: History.Incident.Answer, in history: History) -> Int {
        let splits = history.faults.filter {
            [.cutOff, .oneWay, .frozen].contains($0.kind) && $0.overlaps(answer.span)
        }
        guard let healedAt = splits.map({ $0.end ?? history.duration }).max() else { return answer.span.end }
        return history.convergences.map(\.end).filter { $0 >= healedAt }.min() ?? history.duration
    }

    private static func rightStates(of incident: History.Incident, at end: Int) -> Set<String> {
        if incident.answers.contains(where: { $0.kind == .resolve }) { return ["resolved"] }
        guard let last = incident.answers.last else { return ["open"] }
        guard let length = last.kind.snoozeMilliseconds else { return ["acknowledged"] }
        // The states are read a little before the end.
        return last.span.start + length > end ? ["snoozed"] : ["snoozed", "open"]
    }
}
