import TocsinModel
import TocsinUnicode

extension Option {
    fileprivate static let retention = Option("retention", "30d|forever", "How long later messages are kept")
    fileprivate static let paging = Option(
        "paging", "5m|off", "Repeat a message this often until somebody acknowledges it")
    fileprivate static let pagingPriority = Option("paging-priority", "N", "Repeat it from this priority up (4)")
    fileprivate static let pagingFor = Option("paging-for", "3h", "Repeat it for this long (3h)")
    fileprivate static let escalate = Option(
        "escalate", "DELAY:USER,…", "Alert these users this long after a message, unless it is acknowledged")
    fileprivate static let escalatePriority = Option("escalate-priority", "N", "Escalate from this priority up (4)")
}

/// The body of a request that makes or changes a topic, read from options.
struct TopicSettings: Encodable {
    static let options: [Option] = [.retention, .paging, .pagingPriority, .pagingFor, .escalate, .escalatePriority]
    static let defaultPriority = 4

    var name: String?
    private var retentionSeconds: Int?
    // A rule that is `.some(nil)` is sent as null, which removes it.
    private var paging: PagingRule??
    private var escalation: EscalationRule??

    var isEmpty: Bool { retentionSeconds == nil && paging == nil && escalation == nil }

    init(_ call: Invocation) throws {
        let details: [(Option, Option)] = [
            (.pagingPriority, .paging), (.pagingFor, .paging), (.escalatePriority, .escalate),
        ]
        for (detail, rule) in details where call.has(detail) && Self.isOff(call[rule] ?? "off") {
            throw CommandError.usage(
                "\(detail.spelling) is part of a rule, so give the rule with \(rule.spelling) too.")
        }
        if let text = call[.retention] {
            retentionSeconds = text.lowercased() == "forever" ? 0 : try Seconds.parse(text, for: .retention)
        }
        if let text = call[.paging] {
            paging = .some(Self.isOff(text) ? nil : try Self.pagingRule(every: text, call))
        }
        let steps = call.all(.escalate)
        if steps.count == 1, Self.isOff(steps[0]) {
            escalation = .some(nil)
        } else if !steps.isEmpty {
            escalation = EscalationRule(
                priority: try Self.priority(.escalatePriority, call), steps: try steps.map(Self.step))
        }
    }

    private static func isOff(_ text: String) -> Bool { ["off", "none"].contains(text.lowercased()) }

    private static func pagingRule(every interval: String, _ call: Invocation) throws -> PagingRule {
        PagingRule(
            priority: try priority(.pagingPriority, call),
            repeatSeconds: try Seconds.parse(interval, for: .paging),
            repeatForSeconds: try call.seconds(.pagingFor))
    }

    private static func priority(_ option: Option, _ call: Invocation) throws -> Int {
        guard let text = call[option] else { return defaultPriority }
        guard let priority = Int(text), Priority.range.contains(priority) else {
            throw CommandError.usage("\(option.spelling) must be a number from 1 to 5.")
        }
        return priority
    }

    private static func step(_ text: String) throws -> EscalationRule.Step {
        let parts = text.split(separator: ":", maxSplits: 1).map(String.init)
        let users = parts.dropFirst().flatMap { $0.split(separator: ",") }.map { String($0).withoutOuterSpaces }
        guard !users.isEmpty else {
            throw CommandError.usage("--escalate needs a delay and users, such as 5m:ben,cy, or else \"off\" alone.")
        }
        return EscalationRule.Step(afterSeconds: try Seconds.parse(parts[0], for: .escalate), users: users)
    }
}
