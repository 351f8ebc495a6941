import TocsinModel
import TocsinRecords

extension EscalationRule {
    /// Checks all of the rule but for whether its users and schedules exist. Each user must be written in one way.
    package func check() throws(Problem) {
        _ = try Escalation(
            self, member: { reference throws(Problem) in UserID(name: try Name(reference, of: "user"), generation: 0) },
            schedule: { name throws(Problem) in name })
    }
}

extension Escalation {
    static let defaultPriority = 4
    static let usersPerStepLimit = 100

    static let schedulesPerStepLimit = 10

    /// Checks a rule, and finds its users with `member` and the names of its schedules with `schedule`.
    init(
        _ rule: EscalationRule, member: (String) throws(Problem) -> UserID, schedule: (String) throws(Problem) -> String
    ) throws(Problem) {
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
            let schedules = step.schedules ?? []
            try require(
                (schedules.isEmpty ? 1 : 0)...Self.usersPerStepLimit ~= step.users.count
                    && schedules.count <= Self.schedulesPerStepLimit,
                "Each step needs from 1 to \(Self.usersPerStepLimit) users, or up to \(Self.schedulesPerStepLimit) schedules."
            )
            let users = try step.users.map(member)
            try require(users.allSatisfy { named.insert($0).inserted }, "A user can be in one step only.")
            steps.append(
                Step(afterSeconds: Int64(step.afterSeconds), users: users, schedules: try schedules.map(schedule)))
        }
        self.init(priority: priority, steps: steps)
        guard let startOver = rule.startOver else { return }
        try require(
            (1...Self.startOverLimit).contains(startOver.times)
                && (5...Self.secondsLimit).contains(startOver.afterSeconds),
            "An escalation may start over from 1 to \(Self.startOverLimit) times, from 5 seconds to 12 hours after its last step."
        )
        startOverCount = startOver.times
        startOverSeconds = Int64(startOver.afterSeconds)
    }

    var rule: EscalationRule {
        var rule = EscalationRule(
            priority: priority,
            steps: steps.map { step in
                EscalationRule.Step(
                    afterSeconds: Int(step.afterSeconds), users: step.users.map(\.description),
                    schedules: step.schedules.isEmpty ? nil : step.schedules)
            })
        if startOverCount > 0 { rule.startOver = .init(afterSeconds: Int(startOverSeconds), times: startOverCount) }
        return rule
    }
}
