import TocsinModel
import TocsinRecords

extension Escalation {
    static let defaultPriority = 4
    static let usersPerStepLimit = 100

    /// Checks a rule, and finds its users with `member`.
    init(_ rule: EscalationRule, member: (String) throws(Problem) -> UserID) throws(Problem) {
        func require(_ condition: Bool, _ detail: String) throws(Problem) {
            if !condition { throw .invalid("field", detail) }
        }
        let priority = rule.priority ?? Self.defaultPriority
        try require(Priority.range.contains(priority), "An escalation rule's priority must be from 1 to 5.")
        try require(
            (1...Self.stepLimit).contains(rule.steps.count),
            "An escalation rule needs from 1 to \(Self.stepLimit) steps. Give null to remove the rule.")
        var steps: [Step] = []
        var named: Set<UserID> = []
        for step in rule.steps {
            try require(
                (0...Self.secondsLimit).contains(step.afterSeconds)
                    && step.afterSeconds > steps.last?.afterSeconds ?? -1,
                "afterSeconds counts from the message, so it must rise with each step, from 0 to \(Self.secondsLimit).")
            try require(
                (1...Self.usersPerStepLimit).contains(step.users.count),
                "Each step needs from 1 to \(Self.usersPerStepLimit) users.")
            let users = try step.users.map(member)
            try require(users.allSatisfy { named.insert($0).inserted }, "A user can be in one step only.")
            steps.append(Step(afterSeconds: Int64(step.afterSeconds), users: users))
        }
        self.init(priority: priority, steps: steps)
    }

    var rule: EscalationRule {
        EscalationRule(
            priority: priority,
            steps: steps.map { .init(afterSeconds: Int($0.afterSeconds), users: $0.users.map(\.description)) })
    }
}
