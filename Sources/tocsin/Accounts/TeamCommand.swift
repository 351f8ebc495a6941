import TocsinEventLoop
import TocsinModel
import TocsinText

extension Operand {
    fileprivate static let team = Operand("TEAM")
}

@CoreActor
enum TeamCommand {
    static let command = Command(
        "team", "List, create or delete teams, and change their members",
        actions: [
            Action("list", run: list),
            Action("create", [Operand("NAME")], run: create),
            Action("delete", [.team], options: [.force, .yes], run: delete),
            Action("members", [.team], run: listMembers),
            Action("add", [.team, Operand("USER")], options: [.role], run: add),
            Action("remove", [.team, Operand("USER")], run: remove),
            Action("leave", [.team], run: leave),
            Action("groups", [.team], run: listGroups),
            Action("add-group", [.team, Operand("GROUP")], options: [.role], run: addGroup),
            Action("remove-group", [.team, Operand("GROUP")], run: removeGroup),
            Action("topics", [.team], run: listTopics),
            Action("adopt", [.team, Operand("TOPIC-ID")], run: adopt),
            Action("storage", [.team]) { try await StorageActions.show(at: path(of: $0), with: client(for: $0), $0) },
            Action("quota", [.team, Operand("SIZE")]) { try await StorageActions.setQuota(at: path(of: $0), $0) },
        ],
        options: [.url, .json],
        details: """
            TEAM is a name or an id. A member has their role in all of the team's topics.
            create, delete, adopt and quota are for the operator. The others act as the operator if TOCSIN_ADMIN_TOKEN or
            TOCSIN_ADMIN_TOKEN_FILE is set, and otherwise as you. leave always acts as you.
            add also changes a member's role. add-group gives a role to a group of single sign-on.
            delete removes the team's tokens, metrics and schedules, and with --force its topics too.
            adopt gives the team the topic of somebody who cannot do it themselves with "tocsin topics set --team".
            """,
        footer: NodeClient.operatorHelp)

    private static let wording = Wording(options: ["force": .force])

    static func path(of team: String) -> String { "/api/v1/teams/" + team.percentEncoded() }

    /// The operator's if their token is at hand, and otherwise the user's.
    static func client(for call: Invocation) throws -> NodeClient {
        try NodeClient(
            call, as: call.hasOperatorToken ? .operator : .user(advice: "The operator sets TOCSIN_ADMIN_TOKEN."))
    }

    private static func path(of call: Invocation) -> String { path(of: call.operands[0]) }

    /// The path of the member, the group or the topic that the second operand names.
    private static func path(of call: Invocation, among list: String) -> String {
        "\(path(of: call))/\(list)/\(call.operands[1].percentEncoded())"
    }

    private static func list(_ call: Invocation) async throws {
        let teams: [Team] = try await client(for: call).items(at: "/api/v1/teams")
        call.list(teams.sorted { $0.name.lowercased() < $1.name.lowercased() }, headings: ["NAME", "ROLE", "ID"]) {
            [$0.name, $0.role?.rawValue ?? "", $0.id]
        }
    }

    private static func create(_ call: Invocation) async throws {
        let team: Team = try await NodeClient(call, as: .operator)
            .json("POST", "/api/v1/teams", body: ["name": call.operands[0]])
        call.report(team, "The team \(team.name) has the id \(team.id).")
    }

    private static func delete(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .operator)
        let team: Team = try await client.json("GET", path(of: call))
        let contents = (call.has(.force) ? "topics, messages, " : "") + "tokens, metrics and schedules"
        try call.confirm("Delete \(team.name), with all its \(contents)?")
        _ = try await wording.apply {
            try await client.send("DELETE", path(of: team.id) + "?force=\(call.has(.force))")
        }
        call.report(team, "Deleted \(team.name), with its \(contents).")
    }

    private static func listMembers(_ call: Invocation) async throws {
        let members: [Member] = try await client(for: call).items(at: path(of: call) + "/members")
        let headings = ["NAME", "ROLE", "ADDED BY", "REACHABLE", "ID"]
        call.list(members.sorted { $0.name.lowercased() < $1.name.lowercased() }, headings: headings) {
            [
                $0.name, $0.role.rawValue, $0.fromGroup == true ? "group" : "name", $0.reachable == true ? "yes" : "no",
                $0.userId,
            ]
        }
    }

    private static func add(_ call: Invocation) async throws {
        let role: Role = try call.choice(.role) ?? .reader
        let member: Member = try await client(for: call).json(
            "PUT", path(of: call, among: "members"), body: ["role": role])
        call.report(member, "\(member.name) is a \(member.role.rawValue) of \(call.operands[0]).")
    }

    private static func remove(_ call: Invocation) async throws {
        try await client(for: call).send("DELETE", path(of: call, among: "members"))
        call.report([String: String](), "\(call.operands[1]) is no longer a member of \(call.operands[0]).")
    }

    private static func leave(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .user())
        let user: Person = try await client.json("GET", "/api/v1/me")
        try await client.send("DELETE", path(of: call) + "/members/" + user.id)
        call.report([String: String](), "You are no longer a member of \(call.operands[0]).")
    }

    private static func listGroups(_ call: Invocation) async throws {
        let groups: [TeamGroup] = try await client(for: call).items(at: path(of: call) + "/groups")
        call.list(groups, headings: ["GROUP", "ROLE"]) { [$0.name, $0.role.rawValue] }
    }

    private static func addGroup(_ call: Invocation) async throws {
        let role: Role = try call.choice(.role) ?? .reader
        let group: TeamGroup = try await client(for: call).json(
            "PUT", path(of: call, among: "groups"), body: ["role": role])
        call.report(group, "Everybody in the group \(group.name) is a \(group.role.rawValue) of \(call.operands[0]).")
    }

    private static func removeGroup(_ call: Invocation) async throws {
        try await client(for: call).send("DELETE", path(of: call, among: "groups"))
        call.report([String: String](), "The group \(call.operands[1]) no longer gives a role in \(call.operands[0]).")
    }

    private static func listTopics(_ call: Invocation) async throws {
        let topics: [NamedTopic] = try await client(for: call).items(at: path(of: call) + "/topics")
        call.list(topics.sorted { $0.name.lowercased() < $1.name.lowercased() }, headings: ["NAME", "ID"]) {
            [$0.name, $0.id]
        }
    }

    private static func adopt(_ call: Invocation) async throws {
        let topic: NamedTopic = try await NodeClient(call, as: .operator)
            .json("PUT", path(of: call, among: "topics"))
        call.report(topic, "\(topic.name) belongs to \(call.operands[0]).")
    }
}
