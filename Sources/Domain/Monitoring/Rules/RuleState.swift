import TocsinMessaging
import TocsinModel
import TocsinReplication

/// A rule as its records have it, and what its findings change.
struct RuleState: Sendable {
    /// More groups than this wait until some are resolved.
    static let incidentLimit = 100
    /// A rule's groups are spread over boards, so that what two sides of a split network write seldom collides.
    static let boardCount: UInt8 = 16
    /// Of the incident that says that the rule cannot be judged. Every group's label is empty or has an equals sign.
    static let failureSubject = "!"

    let key: RecordKey
    let watcher: Watcher<RuleSettings>
    /// Nil once the rule has been deleted.
    let condition: Condition?
    let open: [Board.Alarm]

    /// Nil if there has never been such a rule.
    init?(_ key: RecordKey, reading record: (RecordKey) -> Record?) {
        guard let watcher: Watcher<RuleSettings> = record(key)?.decoded() else { return nil }
        (self.key, self.watcher) = (key, watcher)
        condition = watcher.settings.flatMap { try? Condition($0) }
        open = Self.keys(of: key).dropFirst().flatMap { Board(record($0)).open }
    }

    /// The rule's own, and then its boards'.
    static func keys(of key: RecordKey) -> [RecordKey] {
        [key] + (0..<boardCount).map { RecordKey(.ruleBoard, key.scope, "\(key.name).\($0)") }
    }

    func board(for subject: String) -> RecordKey {
        Self.keys(of: key)[1 + Int(derivedHash("board", Array(subject.utf8))[0] % Self.boardCount)]
    }

    /// The groups whose incidents were opened under the present settings.
    var watchedSubjects: [String] {
        open.filter { $0.edition == watcher.since && $0.subject != Self.failureSubject }.map(\.subject)
    }

    /// An open incident that has no finding is resolved with `otherwise`.
    func transitions(for findings: [String: Condition.Finding], otherwise: String) -> [Transition] {
        var transitions: [Transition] = open.compactMap { incident in
            guard case .over(let body) = findings[incident.subject] ?? .over(otherwise) else { return nil }
            return .resolved(subject: incident.subject, title: "Resolved: \(incident.title)", body: body)
        }
        var room = Self.incidentLimit - open.count + transitions.count
        let subjects = Set(open.map(\.subject))
        for (subject, finding) in findings.sorted(by: { $0.key < $1.key }) where room > 0 && !subjects.contains(subject)
        {
            guard case .holds(let body) = finding else { continue }
            let suffix = subject == Self.failureSubject ? " cannot be judged" : subject.isEmpty ? "" : " (\(subject))"
            let incident = Board.Alarm(subject: subject, title: watcher.name + suffix, edition: watcher.since)
            transitions.append(
                .firing(incident, body: body, priority: condition?.settings.priority ?? Transition.defaultPriority))
            room -= 1
        }
        return transitions
    }
}
