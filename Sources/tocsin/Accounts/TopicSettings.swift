import TocsinModel
import TocsinUnicode

/// The body of a request that makes or changes a topic, read from options.
struct TopicSettings: Encodable {
    static let options: Set<String> = [
        "retention", "paging", "paging-priority", "paging-for", "escalate", "escalate-priority",
    ]
    static let defaultPriority = 4

    var name: String?
    private var retentionSeconds: Int?
    // A rule that is `.some(nil)` is sent as null, which removes it.
    private var paging: PagingRule??
    private var escalation: EscalationRule??

    var isEmpty: Bool { retentionSeconds == nil && paging == nil && escalation == nil }

    init(_ arguments: Arguments) throws {
        let details = ["paging-priority": "paging", "paging-for": "paging", "escalate-priority": "escalate"]
        for (detail, rule) in details where arguments[detail] != nil && Self.isOff(arguments[rule] ?? "off") {
            throw CommandError.usage("--\(detail) is part of a rule, so give the rule with --\(rule) too.")
        }
        if let text = arguments["retention"] {
            retentionSeconds = text.lowercased() == "forever" ? 0 : try Seconds.parse(text, for: "retention")
        }
        if let text = arguments["paging"] {
            paging = .some(Self.isOff(text) ? nil : try Self.pagingRule(every: text, arguments))
        }
        let steps = arguments.all("escalate")
        if steps.count == 1, Self.isOff(steps[0]) {
            escalation = .some(nil)
        } else if !steps.isEmpty {
            escalation = EscalationRule(
                priority: try Self.priority("escalate-priority", arguments), steps: try steps.map(Self.step))
        }
    }

    private static func isOff(_ text: String) -> Bool { ["off", "none"].contains(text.lowercased()) }

    private static func pagingRule(every interval: String, _ arguments: Arguments) throws -> PagingRule {
        PagingRule(
            priority: try priority("paging-priority", arguments),
            repeatSeconds: try Seconds.parse(interval, for: "paging"),
            repeatForSeconds: try arguments["paging-for"].map { try Seconds.parse($0, for: "paging-for") })
    }

    private static func priority(_ option: String, _ arguments: Arguments) throws -> Int {
        guard let text = arguments[option] else { return defaultPriority }
        guard let priority = Int(text), Priority.range.contains(priority) else {
            throw CommandError.usage("--\(option) must be a number from 1 to 5.")
        }
        return priority
    }

    private static func step(_ text: String) throws -> EscalationRule.Step {
        let parts = text.split(separator: ":", maxSplits: 1).map(String.init)
        let users = parts.dropFirst().flatMap { $0.split(separator: ",") }.map { String($0).withoutOuterSpaces }
        guard !users.isEmpty else {
            throw CommandError.usage("--escalate needs a delay and users, such as 5m:ben,cy, or else \"off\" alone.")
        }
        return EscalationRule.Step(afterSeconds: try Seconds.parse(parts[0], for: "escalate"), users: users)
    }
}
