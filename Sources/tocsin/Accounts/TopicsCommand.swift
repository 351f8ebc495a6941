import TocsinEventLoop
import TocsinKit
import TocsinModel

enum TopicsCommand: Command {
    static let name = "topics"
    static let summary = "List, create, change, share or delete topics"
    static let help = """
        Usage: tocsin topics [list] [--offline]
               tocsin topics create NAME [SETTINGS]
               tocsin topics show TOPIC
               tocsin topics set TOPIC SETTINGS
               tocsin topics delete TOPIC [--yes]
               tocsin topics members TOPIC
               tocsin topics share TOPIC USER [--role reader|publisher|manager]    reader by default
               tocsin topics unshare TOPIC USER
               tocsin topics subscribe TOPIC [--alias NAME]
               tocsin topics unsubscribe TOPIC

        TOPIC is an id, the name of a topic of your own, or an alias. Each takes --json and --url URLS.

        Settings:
          --retention 30d|forever     How long later messages are kept
          --paging 5m|off             Repeat a message this often until somebody acknowledges it
            --paging-priority N         from this priority up (4)
            --paging-for 3h             for this long (3h)
          --escalate DELAY:USER,…     Alert these users this long after a message, unless it is acknowledged. Give it
                                      once for each step, as in --escalate 0:ana --escalate 5m:ben,cy, or give "off"
            --escalate-priority N       from this priority up (4)

        \(LocalClient.help)
        """

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let actions = [
            Action(name: "list", flags: ["offline"], run: list),
            Action(name: "create", operands: ["NAME"], options: TopicSettings.options, run: create),
            Action(name: "show", operands: ["TOPIC"], run: show),
            Action(name: "set", operands: ["TOPIC"], options: TopicSettings.options, run: set),
            Action(name: "delete", operands: ["TOPIC"], flags: ["yes"], run: delete),
            Action(name: "members", operands: ["TOPIC"], run: listMembers),
            Action(name: "share", operands: ["TOPIC", "USER"], options: ["role"], run: share),
            Action(name: "unshare", operands: ["TOPIC", "USER"], run: unshare),
            Action(name: "subscribe", operands: ["TOPIC"], options: ["alias"], run: subscribe),
            Action(name: "unsubscribe", operands: ["TOPIC"], run: unsubscribe),
        ]
        return try await Action.run(actions, of: name, arguments: arguments, environment: environment)
    }
}

@CoreActor
extension TopicsCommand {
    private static func client(for call: Invocation) throws -> OperatorClient {
        try call.client(as: .user(otherwise: "The operator makes one with \"tocsin token create --user NAME\"."))
    }

    private static func path(_ segments: String...) -> String {
        "/api/v1/topics/" + segments.map { $0.percentEncoded() }.joined(separator: "/")
    }

    private static func list(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let staleness = try await local.refresh()
        let summaries = try await local.client.fetch(.topics).sorted { $0.name.lowercased() < $1.name.lowercased() }
        let headings = ["NAME", "ALIAS", "UNREAD", "ROLE", "PUSHES", "RETENTION", "ID"]
        call.list(summaries.map { Row(topic: $0.topic, unreadCount: $0.unreadCount) }, headings: headings) {
            let topic = $0.topic
            return [
                topic.name, topic.alias ?? "", "\($0.unreadCount)", topic.role.rawValue,
                topic.subscribed ? "on" : "off", retention(of: topic), topic.id,
            ]
        }
        if let staleness { throw staleness }
    }

    private static func create(_ call: Invocation) async throws {
        var settings = try TopicSettings(call.arguments)
        settings.name = call.operands[0]
        let client = try client(for: call)
        await describe(try await client.json("POST", "/api/v1/topics", body: settings), call, client)
    }

    private static func show(_ call: Invocation) async throws {
        let client = try client(for: call)
        await describe(try await client.json("GET", path(call.operands[0])), call, client)
    }

    private static func set(_ call: Invocation) async throws {
        let settings = try TopicSettings(call.arguments)
        guard !settings.isEmpty else { throw CommandError.usage("give --retention, --paging or --escalate.") }
        let client = try client(for: call)
        await describe(try await client.json("PATCH", path(call.operands[0]), body: settings), call, client)
    }

    private static func delete(_ call: Invocation) async throws {
        let client = try client(for: call)
        let topic: Topic = try await client.json("GET", path(call.operands[0]))
        try call.confirm("Delete \(topic.name), with all its messages, for all its members?")
        _ = try await client.send("DELETE", path(topic.id))
        call.report(topic, "Deleted \(topic.name), with its messages.")
    }

    private static func listMembers(_ call: Invocation) async throws {
        let members: [Member] = try await client(for: call).items(at: path(call.operands[0]) + "/members")
        call.list(members.sorted { $0.name.lowercased() < $1.name.lowercased() }, headings: ["NAME", "ROLE", "ID"]) {
            [$0.name, $0.role.rawValue, $0.userId]
        }
    }

    private static func share(_ call: Invocation) async throws {
        let role: Role = try call.choice("role") ?? .reader
        let member: Member = try await client(for: call).json("PUT", memberPath(call), body: ["role": role])
        call.report(member, "\(member.name) is a \(member.role.rawValue) of \(call.operands[0]).")
    }

    private static func unshare(_ call: Invocation) async throws {
        _ = try await client(for: call).send("DELETE", memberPath(call))
        call.report([String: String](), "\(call.operands[1]) is no longer a member of \(call.operands[0]).")
    }

    private static func memberPath(_ call: Invocation) -> String {
        path(call.operands[0]) + "/members/" + call.operands[1].percentEncoded()
    }

    private static func subscribe(_ call: Invocation) async throws {
        let fields = call.arguments["alias"].map { ["alias": $0] } ?? [:]
        let topic: Topic = try await client(for: call).json(
            "PUT", path(call.operands[0]) + "/subscription", body: fields)
        call.report(topic, "Pushes are on for \(topic.name)\(topic.alias.map { ", which you call \($0)" } ?? "").")
    }

    private static func unsubscribe(_ call: Invocation) async throws {
        let topic: Topic = try await client(for: call).json("DELETE", path(call.operands[0]) + "/subscription")
        call.report(topic, "Pushes are off for \(topic.name). Its messages still sync.")
    }

    private static func describe(_ topic: Topic, _ call: Invocation, _ client: OperatorClient) async {
        guard !call.arguments.has("json") else { return call.report(topic, lines: []) }
        // A caller who may not list the members is shown ids.
        let members: [Member] = (try? await client.items(at: path(topic.id) + "/members")) ?? []
        func name(of id: String) -> String { members.first { $0.userId == id }?.name ?? id }
        let paging = topic.paging.map { rule in
            "from priority \(rule.priority), every \(Seconds.text(rule.repeatSeconds))"
                + (rule.repeatForSeconds.map { " for \(Seconds.text($0))" } ?? "")
        }
        let escalation = topic.escalation.map { rule in
            let steps = rule.steps.map {
                "after \(Seconds.text($0.afterSeconds)) \($0.users.map(name).joined(separator: ", "))"
            }
            return "from priority \(rule.priority ?? TopicSettings.defaultPriority): \(steps.joined(separator: "; "))"
        }
        call.report(
            topic,
            lines: [
                "Name        \(topic.name)", "Alias       \(topic.alias ?? "-")", "Id          \(topic.id)",
                "Owner       \(name(of: topic.owner))", "Your role   \(topic.role.rawValue)",
                "Pushes      \(topic.subscribed ? "on" : "off")", "Retention   \(retention(of: topic))",
                "Paging      \(paging ?? "off")", "Escalation  \(escalation ?? "off")",
            ])
    }

    private static func retention(of topic: Topic) -> String {
        topic.retentionSeconds == 0 ? "forever" : Seconds.text(topic.retentionSeconds)
    }
}

/// A topic's own fields, and `unreadCount` beside them.
private struct Row: Encodable {
    let topic: Topic
    let unreadCount: Int

    func encode(to encoder: any Encoder) throws {
        try topic.encode(to: encoder)
        try ["unreadCount": unreadCount].encode(to: encoder)
    }
}
