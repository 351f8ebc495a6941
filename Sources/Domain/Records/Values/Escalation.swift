import TocsinModel
import TocsinReplication

/// A topic's escalation rule, checked and with its users found.
struct Escalation: Sendable {
    struct Step: Sendable {
        let afterSeconds: Int64
        let users: [UserID]
    }

    static let defaultPriority = 4
    static let stepLimit = 10
    static let usersPerStepLimit = 100
    static let secondsLimit = 12 * 3600

    let priority: Int
    let steps: [Step]
    /// When the rule was set.
    var since = Stamp.zero

    var rule: EscalationRule {
        EscalationRule(
            priority: priority,
            steps: steps.map { .init(afterSeconds: Int($0.afterSeconds), users: $0.users.map(\.description)) })
    }

    func step(of user: UserID) -> Int? { steps.firstIndex { $0.users.contains(user) } }
}

extension Escalation {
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
}

extension Escalation: WireCodable {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(priority: Int(try reader.byte()), steps: try reader.read())
    }

    func write(to writer: inout ByteWriter) {
        writer.write(byte: UInt8(clamping: priority))
        writer.write(steps)
    }
}

extension Escalation.Step: WireCodable {
    init(from reader: inout ByteReader) throws(WireError) {
        afterSeconds = min(try reader.number(), Int64(Escalation.secondsLimit))
        users = try [Scope](from: &reader).map(UserID.init(owning:))
    }

    func write(to writer: inout ByteWriter) {
        writer.write(number: afterSeconds)
        writer.write(users.map(\.scope))
    }
}
