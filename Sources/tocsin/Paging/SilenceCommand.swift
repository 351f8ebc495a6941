import TocsinEventLoop
import TocsinKit
import TocsinModel
import TocsinUnicode

extension Option {
    fileprivate static let length = Option("for", "2h", "How long it lasts")
    fileprivate static let from = Option("from", "TIME", "When it starts, if not now")
    fileprivate static let until = Option("until", "TIME", "When it ends")
    fileprivate static let key = Option("key", "KEY", "Only messages with this key")
    fileprivate static let tags = Option("tags", "A,B", "Only messages with all these tags")
    fileprivate static let reason = Option("reason", "TEXT", "Why, for the rest of the team", mayBeEmpty: true)
}

@CoreActor
enum SilenceCommand {
    static let command = Command(
        "silence", "Hold back a topic's pushes during planned work",
        actions: [
            Action("list", [.optionalTopic], run: list),
            Action(
                nil, [.topic, Operand("LENGTH", .optional)], options: [.length, .from, .until, .key, .tags, .reason],
                run: add),
            Action("end", [Operand("ID"), Operand("ID", .any)], run: end),
        ],
        options: [.url, .json],
        details: """
              tocsin silence alerts 2h --reason "Upgrading db1" --key db1
              tocsin silence alerts --from "sat 22:00" --until 06:00 --tags db,eu
              tocsin silence end ID

            Messages are still stored, and what still fires when the silence ends pages then. It needs a node.
            TIME is in your time zone: 22:00, "tomorrow 9am", "sat 02:00", "2027-10-25 09:00", "in 2h", or RFC 3339.
            TOPIC is an id, the name of a topic of your own, or an alias. For a topic called list or end, give its id.
            """,
        footer: LocalClient.help)

    private static let wording = Wording(options: [
        "start": .from, "end": .until, "reason": .reason, "key": .key, "tags": .tags,
    ])

    private static func path(of topic: String) -> String { "/api/v1/topics/\(topic.percentEncoded())/silences" }

    private static func add(_ call: Invocation) async throws {
        let draft = try draft(of: call)
        let client = try NodeClient(call, as: .user())
        let silence: Silence = try await wording.apply {
            try await client.json("POST", path(of: call.operands[0]), body: draft)
        }
        let what =
            matchText(of: silence).map { "Messages of \(call.operands[0]) with \($0) are" } ?? "\(call.operands[0]) is"
        call.report(
            silence,
            lines: [
                "\(what) silenced from \(silence.start.localText) until \(silence.end.localText).",
                "\"tocsin silence end \(silence.id)\" ends it sooner.",
            ])
    }

    private static func draft(of given: Invocation) throws -> SilenceDraft {
        var call = given
        if call.operands.count > 1 {
            guard !call.has(.length) else { throw CommandError.usage("give the length once, with or without --for.") }
            call.values[Option.length.name] = [call.operands[1]]
        }
        let clock = TypedTime()
        let start = try call[.from].map { try clock.parse($0, for: .from) }
        guard let end = try clock.end(in: call, length: .length, until: .until, after: start) else {
            throw CommandError.usage("say how long with --for, as in --for 2h, or give --until.")
        }
        let tags = call.all(.tags).flatMap { $0.split(separator: ",") }.map {
            String(String($0).withoutOuterSpaces.trimmingPrefix("#"))
        }
        // Without its tags it would silence the whole topic.
        guard !call.has(.tags) || !tags.isEmpty, !tags.contains("") else {
            throw CommandError.usage("--tags needs tags, such as db,eu.")
        }
        var draft = SilenceDraft(start: start, end: end, reason: call[.reason])
        if call.has(.key) || !tags.isEmpty {
            draft.match = Silence.Match(key: call[.key], tags: tags.isEmpty ? nil : tags)
        }
        return draft
    }

    private static func list(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .user())
        let topics = try await wording.apply { try await client.topics(named: call.operands.first) }
        let silences = try await silences(in: topics, client)
        call.list(silences, headings: ["ID", "TOPIC", "FROM", "UNTIL", "ONLY", "BY", "REASON"]) { silence in
            [
                silence.id, topics.name(of: silence.topicId), silence.start.localText, silence.end.localText,
                matchText(of: silence) ?? "", silence.createdBy?.name ?? "", silence.reason ?? "",
            ]
        }
    }

    private static func end(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .user())
        let topics = try await client.topics(named: nil)
        let current = try await silences(in: topics, client)
        if let unknown = call.operands.first(where: { id in !current.contains { $0.id == id } }) {
            throw CommandError(
                "there is no silence \(String(reflecting: unknown)), or it has ended. \"tocsin silence\" lists them.")
        }
        for silence in current where call.operands.contains(silence.id) {
            _ = try await wording.apply {
                try await client.send("DELETE", path(of: silence.topicId) + "/" + silence.id.percentEncoded())
            }
            call.report(silence, "Ended the silence \(silence.id) of \(topics.name(of: silence.topicId)).")
        }
    }

    /// The one that starts first comes first.
    private static func silences(in topics: [Topic], _ client: NodeClient) async throws -> [Silence] {
        var silences: [Silence] = []
        for topic in topics {
            let found: [Silence] = try await client.items(at: path(of: topic.id))
            silences += found
        }
        return silences.sorted { $0.start < $1.start }
    }

    private static func matchText(of silence: Silence) -> String? {
        var parts: [String] = []
        if let key = silence.match?.key { parts.append("key \(key)") }
        parts += (silence.match?.tags ?? []).map { "#" + $0 }
        return parts.isEmpty ? nil : parts.joined(separator: " ")
    }
}
