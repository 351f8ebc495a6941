import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let topic = Option("topic", "TOPIC", "The topic that the rules are in", suggestions: .topics)
    fileprivate static let measurement = Option("measurement", "NAME", "What to watch. \"tocsin metrics\" lists them")
    fileprivate static let field = Option("field", "NAME", "The measurement's field")
    fileprivate static let statistic = Option(
        "statistic", "NAME", "mean, min, max, p95, count, share or noData",
        suggestions: .cases(of: RuleSettings.Statistic.self))
    fileprivate static let above = Option("above", "N", "Fire while the statistic is above this")
    fileprivate static let below = Option("below", "N", "Fire while the statistic is below this")
    fileprivate static let equals = Option("equals", "VALUE", "For share: count the values that are this")
    fileprivate static let notEquals = Option("not-equals", "VALUE", "For share: count the values that are not this")
    fileprivate static let groupBy = Option(
        "group-by", "TAGS", "Judge each combination of these tags apart, or \"none\"")
    fileprivate static let filter = Option("where", "TAG=VALUE,…", "Only series with these tags, or \"none\"")
    fileprivate static let window = Option("window", "5m", "What the statistic is taken over")
    fileprivate static let length = Option("for", "10m", "How long the condition must hold")
    fileprivate static let minCount = Option("min-count", "N", "A window with fewer values says nothing (1)")
    fileprivate static let priority = Option("priority", "N", "The alarm's priority (4)")
}

@CoreActor
enum RulesCommand {
    private static let name = [Operand("NAME")]
    private static let settingOptions: [Option] = [
        .measurement, .field, .statistic, .above, .below, .equals, .notEquals, .groupBy, .filter, .window, .length,
        .minCount, .priority,
    ]

    static let command = Command(
        "rules", "List, set up or delete the rules that watch metrics",
        actions: [
            Action("list", run: list),
            Action("show", name, run: show),
            Action("set", name, options: settingOptions, run: set),
            Action("delete", name, options: [.yes], run: delete),
        ],
        options: [.topic, .url, .json],
        details: """
              tocsin rules set slow --topic alerts --measurement http --field seconds --statistic p95 --above 2 --for 5m
              tocsin rules set slow --above 3

            set makes a rule or changes it, and leaves what it does not name as it is.
            Changes need the role manager. Give --topic for a new rule, and where several topics have one of that name.
            """,
        footer: LocalClient.help)

    private static func list(_ call: Invocation) async throws {
        let rules = try await TopicItems<Rule>(call, in: call[.topic])
        call.list(rules.all, headings: ["NAME", "TOPIC", "STATUS", "CONDITION"]) {
            [$0.name, rules.topics.name(of: $0.topicId), $0.status.rawValue, condition(of: $0.settings)]
        }
    }

    private static func show(_ call: Invocation) async throws {
        let rules = try await TopicItems<Rule>(call, in: call[.topic])
        describe(try rules.named(call.operands[0]), among: rules.topics, call)
    }

    private static func set(_ call: Invocation) async throws {
        let rules = try await TopicItems<Rule>(call, in: call[.topic])
        let (path, earlier) = try rules.place(for: call.operands[0])
        let rule: Rule = try await rules.client.json("PUT", path, body: settings(call, changing: earlier?.settings))
        describe(rule, among: rules.topics, call)
    }

    private static func delete(_ call: Invocation) async throws {
        let rules = try await TopicItems<Rule>(call, in: call[.topic])
        let rule = try rules.named(call.operands[0])
        try call.confirm("Delete the rule \(rule.name), and resolve its alarms?")
        try await rules.client.send("DELETE", rule.path)
        call.report(rule, "Deleted the rule \(rule.name).")
    }

    /// What the earlier statistic needed, and the new one cannot have, is dropped.
    static func settings(_ call: Invocation, changing earlier: RuleSettings?) throws -> RuleSettings {
        guard let measurement = call[.measurement] ?? earlier?.measurement, let field = call[.field] ?? earlier?.field,
            let statistic = try statistic(in: call) ?? earlier?.statistic
        else { throw CommandError.usage("a new rule needs --measurement, --field and --statistic.") }
        var settings = earlier ?? RuleSettings(measurement: measurement, field: field, statistic: statistic)
        settings.measurement = measurement
        settings.field = field
        settings.statistic = statistic
        if call.has(.above) || call.has(.below) || statistic == .noData {
            settings.above = try threshold(.above, in: call)
            settings.below = try threshold(.below, in: call)
        }
        if call.has(.equals) || call.has(.notEquals) || statistic != .share {
            settings.equals = call[.equals]
            settings.notEquals = call[.notEquals]
        }
        if let tags = call.words(.groupBy) { settings.groupBy = tags.isEmpty ? nil : tags }
        if let pairs = call.words(.filter) { settings.where = pairs.isEmpty ? nil : try tags(in: pairs) }
        settings.windowSeconds = try call.seconds(.window) ?? settings.windowSeconds
        settings.forSeconds = try call.seconds(.length) ?? settings.forSeconds
        settings.minCount = try call.number(.minCount, in: 1...1_000_000_000) ?? settings.minCount
        settings.priority = try call.priority(.priority) ?? settings.priority
        return settings
    }

    private static func statistic(in call: Invocation) throws -> RuleSettings.Statistic? {
        guard let text = call[.statistic]?.lowercased().filter({ $0.isLetter || $0.isNumber }) else { return nil }
        guard let statistic = RuleSettings.Statistic.allCases.first(where: { $0.rawValue.lowercased() == text }) else {
            throw CommandError.usage("--statistic must be one of: mean, min, max, p95, count, share, noData.")
        }
        return statistic
    }

    /// A share may be given in percent.
    private static func threshold(_ option: Option, in call: Invocation) throws -> Double? {
        guard let text = call[option] else { return nil }
        let isPercent = text.hasSuffix("%")
        guard let number = Double(text.dropLast(isPercent ? 1 : 0)), number.isFinite else {
            throw CommandError.usage("\(option.spelling) takes a number such as 2, 0.5 or 1500.")
        }
        guard isPercent else { return number }
        guard try statistic(in: call) == .share else {
            throw CommandError.usage(
                "a percentage needs --statistic share. Otherwise give \(option.spelling) a plain number.")
        }
        return number / 100
    }

    private static func tags(in pairs: [String]) throws -> [String: String] {
        var tags: [String: String] = [:]
        for pair in pairs {
            let parts = pair.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            guard parts.count == 2 else { throw CommandError.usage("--where takes a list such as host=a,path=/b.") }
            tags[parts[0]] = parts[1]
        }
        return tags
    }

    private static func describe(_ rule: Rule, among topics: [Topic], _ call: Invocation) {
        let settings = rule.settings
        let filter = settings.where?.map { "\($0.key)=\($0.value)" }.sorted()
        let lines = labelledLines([
            "Name": rule.name, "Topic": topics.name(of: rule.topicId), "Status": rule.status.rawValue,
            "Condition": condition(of: settings), "Grouped by": settings.groupBy?.joined(separator: ", "),
            "Where": filter?.joined(separator: ", "), "Window": settings.windowSeconds.map(Seconds.text),
            "Least count": settings.minCount.map { "\($0)" }, "Priority": settings.priority.map { "\($0)" },
            "Firing": rule.firing.isEmpty ? nil : rule.firing.joined(separator: "; "),
        ])
        call.report(rule, lines: lines)
    }

    private static func condition(of settings: RuleSettings) -> String {
        let statistic = settings.statistic == .noData ? "no data in" : "\(settings.statistic.rawValue) of"
        var parts = [statistic, "\(settings.measurement).\(settings.field)"]
        if let value = settings.equals { parts.append("= \(value)") }
        if let value = settings.notEquals { parts.append("≠ \(value)") }
        if let number = settings.above { parts.append("above \(number.shortText)") }
        if let number = settings.below { parts.append("below \(number.shortText)") }
        if let seconds = settings.forSeconds, seconds > 0 { parts.append("for \(Seconds.text(seconds))") }
        return parts.joined(separator: " ")
    }
}
