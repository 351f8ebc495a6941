import TocsinModel
import TocsinRecords
import TocsinReplication

/// A rule as its records have it, and what its findings change.
struct RuleState: Sendable {
    /// More groups than this wait until some are resolved.
    static let incidentLimit = 100
    /// A rule's groups are spread over boards, so that what two sides of a split network write seldom collides.
    static let boardCount: UInt8 = 16
    /// Of the incident that says that the rule cannot be judged. Every group's label is empty or has an equals sign.
    static let failureSubject = "!"

    let id: WatcherID
    let watcher: Watcher<RuleSettings>
    /// Nil once the rule has been deleted.
    let condition: Condition?
    let open: [Board.Alarm]

    /// Nil if there has never been such a rule.
    init?(_ id: WatcherID, from found: RecordSet) {
        guard let watcher = found[Kinds.rule.key(id)]?.value else { return nil }
        self.id = id
        self.watcher = watcher
        condition = watcher.settings.flatMap { try? Condition($0) }
        open = (0..<Self.boardCount).flatMap { found[Self.board($0, of: id)]?.value.open ?? [] }
    }

    static func addresses(of id: WatcherID) -> [RecordAddress] {
        [Kinds.rule.key(id).address] + (0..<boardCount).map { board($0, of: id).address }
    }

    static func board(_ index: UInt8, of id: WatcherID) -> Key<TopicID, RuleBoardName, Board> {
        Kinds.ruleBoard.key(id.topic, RuleBoardName(rule: id.name, index: index))
    }

    static func boardIndex(for subject: String) -> UInt8 { derivedHash("board", Array(subject.utf8))[0] % boardCount }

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
