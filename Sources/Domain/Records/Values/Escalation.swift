import TocsinReplication

/// A topic's escalation rule, checked and with its users found.
package struct Escalation: Equatable, Sendable, WireCodable {
    package struct Step: Equatable, Sendable, WireCodable {
        package let afterSeconds: Int64
        package let users: [UserID]
        /// Names of schedules of the topic's team. They are stored after all the steps, in `Additions`.
        package fileprivate(set) var schedules: [String] = []

        package init(afterSeconds: Int64, users: [UserID], schedules: [String] = []) {
            self.afterSeconds = afterSeconds
            self.users = users
            self.schedules = schedules
        }

        package init(from reader: inout ByteReader) throws(WireError) {
            afterSeconds = min(try reader.number(), Int64(Escalation.secondsLimit))
            users = try reader.read()
        }

        package func write(to writer: inout ByteWriter) {
            writer.write(number: afterSeconds)
            writer.write(users)
        }
    }

    /// What follows the steps in the record, unless the rule has none of it.
    private struct Additions: FieldCodable {
        /// For each step.
        var schedules: [[String]] = []
        var startOverCount = 0
        var startOverSeconds: Int64 = 0

        mutating func code(with coder: inout FieldCoder) throws(WireError) {
            try coder(&schedules)
            try coder(&startOverCount)
            try coder(&startOverSeconds)
        }
    }

    package static let stepLimit = 10
    package static let secondsLimit = 12 * 3600
    package static let startOverLimit = 9

    package let priority: Int
    package private(set) var steps: [Step]
    /// How often the steps are gone through again. Each round begins `startOverSeconds` after the last step.
    package var startOverCount = 0
    package var startOverSeconds: Int64 = 0

    package init(priority: Int, steps: [Step]) {
        self.priority = priority
        self.steps = steps
    }

    /// When each step of each round is due.
    package var stepSeconds: [Int64] {
        let roundSeconds = (steps.last?.afterSeconds ?? 0) + startOverSeconds
        return (0...Int64(startOverCount)).flatMap { round in steps.map { round * roundSeconds + $0.afterSeconds } }
    }

    /// The step and the round that an index of `stepSeconds` stands for, both from zero.
    package func place(ofIndex index: Int) -> (step: Int, round: Int)? {
        guard index < steps.count * (startOverCount + 1) else { return nil }
        return (index % steps.count, index / steps.count)
    }

    package func step(of user: UserID) -> Int? { steps.firstIndex { $0.users.contains(user) } }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(priority: Int(try reader.byte()), steps: try reader.read())
        guard !reader.isAtEnd else { return }
        let additions = try Additions(from: &reader)
        for (index, names) in zip(steps.indices, additions.schedules) { steps[index].schedules = names }
        startOverCount = min(additions.startOverCount, Self.startOverLimit)
        startOverSeconds = min(additions.startOverSeconds, Int64(Self.secondsLimit))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(byte: UInt8(clamping: priority))
        writer.write(steps)
        guard startOverCount > 0 || steps.contains(where: { !$0.schedules.isEmpty }) else { return }
        Additions(schedules: steps.map(\.schedules), startOverCount: startOverCount, startOverSeconds: startOverSeconds)
            .write(to: &writer)
    }
}
