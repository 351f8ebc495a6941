import TocsinEventLoop
import TocsinKit
import TocsinModel

extension Option {
    fileprivate static let topic = Option("topic", "TOPIC", "Only the checks of this topic", suggestions: .topics)
    fileprivate static let length = Option("for", "2h", "Resume by itself after this long")
    fileprivate static let until = Option("until", "TIME", "Resume by itself then, as in 06:00 or \"mon 9am\"")
}

@CoreActor
enum ChecksCommand {
    static let command = Command(
        "checks", "List, pause or resume heartbeat checks",
        actions: [
            Action("list", run: list),
            Action("pause", [Operand("NAME")], options: [.length, .until], run: pause),
            Action("resume", [Operand("NAME")], run: resume),
        ],
        options: [.topic, .url, .json],
        details: """
              tocsin checks pause backup --for 2d
              tocsin checks resume backup --topic jobs

            A paused check raises no alarm. Without --for or --until it stays paused until it is resumed.
            Pausing and resuming need the role manager, and --topic where several topics have a check of that name.
            """,
        footer: LocalClient.help)

    private static let wording = Wording(options: ["until": .until])

    private static func list(_ call: Invocation) async throws {
        let (checks, topics) = try await checks(call, NodeClient(call, as: .user()))
        call.list(checks, headings: ["NAME", "TOPIC", "STATUS", "SCHEDULE", "LAST PING", "DEADLINE"]) { check in
            [
                check.name, topics.name(of: check.topicId), status(of: check),
                check.cron ?? check.periodSeconds.map { "every \(Seconds.text($0))" } ?? "",
                check.lastPing?.at.localText ?? "", check.deadline?.localText ?? "",
            ]
        }
    }

    private static func pause(_ call: Invocation) async throws {
        let end = try TypedTime().end(in: call, length: .length, until: .until)
        let client = try NodeClient(call, as: .user())
        let path = try await pausePath(call, client)
        let fields = end.map { ["until": $0] } ?? [:]
        let check: Check = try await wording.apply { try await client.json("PUT", path, body: fields) }
        call.report(check, "\(check.name) is \(status(of: check)).")
    }

    private static func resume(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .user())
        let path = try await pausePath(call, client)
        let check: Check = try await wording.apply { try await client.json("DELETE", path) }
        call.report(check, "\(check.name) is watched again, and is \(status(of: check)).")
    }

    private static func checks(_ call: Invocation, _ client: NodeClient) async throws -> (
        checks: [Check], topics: [Topic]
    ) {
        try await wording.apply {
            let topics = try await client.topics(named: call[.topic])
            let scope = call[.topic].map { "/topics/" + $0.percentEncoded() } ?? ""
            let checks: [Check] = try await client.items(at: "/api/v1\(scope)/checks")
            return (checks, topics)
        }
    }

    private static func pausePath(_ call: Invocation, _ client: NodeClient) async throws -> String {
        let name = call.operands[0]
        let (checks, topics) = try await checks(call, client)
        let named = checks.filter { $0.name.lowercased() == name.lowercased() }
        guard let check = named.first else {
            throw CommandError("there is no check \(String(reflecting: name)). \"tocsin checks\" lists them.")
        }
        guard named.count == 1 else {
            let places = named.map { "\(topics.name(of: $0.topicId).printable) (\($0.topicId))" }.joined(
                separator: ", ")
            throw CommandError.usage("several topics have a check of that name. Give one with --topic: \(places).")
        }
        return "/api/v1/topics/\(check.topicId.percentEncoded())/checks/\(check.name.percentEncoded())/pause"
    }

    private static func status(of check: Check) -> String {
        guard check.paused == true else { return check.status.rawValue }
        return check.pausedUntil.map { "paused until \($0.localText)" } ?? "paused"
    }
}
