import TocsinEventLoop
import TocsinKit
import TocsinModel

extension Option {
    fileprivate static let limit = Option("limit", "N", "Only the latest N", letter: "n")
    fileprivate static let length = Option("for", "30m", "How long to snooze, from 5s to 1d")
    fileprivate static let until = Option("until", "TIME", "When the snooze ends, as in 14:30 or 9am")
    fileprivate static let assignee = Option("to", "USER", "The member of the topic who takes over, and is paged")
    fileprivate static let text = Option("text", "TEXT", "The note")
}

@CoreActor
enum IncidentsCommand {
    private static let ids = [Operand("ID", .any)]
    private static let selection = [IncidentFilter.all] + IncidentFilter.options

    static let command = Command(
        "incidents", "List incidents, show one's timeline, or answer them",
        actions: [
            Action("list", options: IncidentFilter.options + [.limit, .offline], run: list),
            Action(nil, [Operand("ID")], options: [.offline], run: show),
            Action("ack", ids, options: selection) { try await perform(.acknowledge, $0) },
            Action("unack", ids, options: selection) { try await perform(.unacknowledge, $0) },
            Action("resolve", ids, options: selection) { try await perform(.resolve, $0) },
            Action("snooze", ids, options: [.length, .until] + selection, run: snooze),
            Action("assign", ids, options: [.assignee] + selection, run: assign),
            Action("note", ids, options: [.text] + selection, run: note),
        ],
        options: [.url, .json],
        details: """
              tocsin incidents --topic alerts --state open
              tocsin incidents ack --all --topic alerts
              tocsin incidents snooze ID 30m
              tocsin incidents assign ID ben
              tocsin incidents note ID "It is the disk again"

            Without --state it lists the incidents that have not ended, newest first. ID is the id of an incident or of
            one of its messages. The table shows the latest message's, which is shorter, and --json has both.
            The value of --for, --to or --text may also stand last, without its option.
            When no node answers, an action waits in the outbox, and covers nothing that gets worse meanwhile.
            """,
        footer: LocalClient.help)

    private static func list(_ call: Invocation) async throws {
        let filter = try IncidentFilter(call)
        let limit = try call.number(.limit, in: 1...1_000_000) ?? .max
        let local = try LocalClient(call)
        let staleness = try await local.refresh()
        let entries = try await filter.incidents(in: local, staleness: staleness).prefix(limit)
        let byID = Dictionary(entries.map { ($0.id, $0) }) { first, _ in first }
        // An incident's own id is too wide for a table, and that of its latest message serves as well.
        call.list(entries.map(\.incident), headings: ["ID", "OPENED", "TOPIC", "PRIORITY", "STATE", "TITLE"]) {
            let waits = byID[$0.id]?.waitingActions.isEmpty == false ? ", waits in the outbox" : ""
            return [
                $0.messageId, $0.openedAt.localText, byID[$0.id]?.topicName ?? "", "\($0.priority)",
                $0.statusText + waits,
                $0.title,
            ]
        }
        if let staleness { throw staleness }
    }

    private static func show(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        var staleness = try await local.refresh()
        var incident = try await find(call.operands[0], in: local, call, staleness: staleness)
        if !call.has(.offline), incident.timeline == nil {
            do {
                incident = try await local.client.incidentWithTimeline(incident.id)
            } catch let error as TocsinError where error.kind == .unreachable {
                staleness = CommandError(
                    "this is the local copy, which has no timeline. \(error)", status: .unreachable)
            }
        }
        let topic = try await local.client.fetch(.topic(incident.topicId))
        call.report(incident, lines: incident.lines(topic: topic?.name ?? incident.topicId))
        if let staleness { throw staleness }
    }

    private static func snooze(_ given: Invocation) async throws {
        let call = given.has(.until) ? given : try takingLastOperand(of: given, as: .length)
        let clock = TypedTime()
        let end = try clock.end(in: call, length: .length, until: .until) ?? clock.now
        let seconds = Int((end.milliseconds - clock.now.milliseconds + 999) / 1000)
        guard IncidentAction.snoozeSeconds.contains(seconds) else {
            throw CommandError.usage("--for or --until must give from 5s to 1d. For longer, see \"tocsin silence\".")
        }
        try await perform(.snooze(seconds: seconds), call)
    }

    private static func assign(_ given: Invocation) async throws {
        let call = try takingLastOperand(of: given, as: .assignee)
        try await perform(.assign(user: call[.assignee] ?? ""), call)
    }

    private static func note(_ given: Invocation) async throws {
        let call = try takingLastOperand(of: given, as: .text)
        try await perform(.note(text: call[.text] ?? ""), call)
    }

    /// Lets the last operand stand for an option that is not given, as in `snooze ID 30m`.
    private static func takingLastOperand(of given: Invocation, as option: Option) throws -> Invocation {
        guard !given.has(option) else { return given }
        var call = given
        guard let value = call.operands.popLast(), !call.operands.isEmpty || call.has(IncidentFilter.all) else {
            throw CommandError.usage(
                "give the incidents' ids or --all, and \(option.spelling) \(option.placeholder ?? "").")
        }
        call.values[option.name] = [value]
        return call
    }

    private static func perform(_ action: IncidentAction, _ call: Invocation) async throws {
        let filter = try IncidentFilter(call)
        guard call.operands.isEmpty == call.has(IncidentFilter.all) else {
            throw CommandError.usage("give either the incidents' ids or --all. \"tocsin incidents\" lists them.")
        }
        if !call.operands.isEmpty, let option = IncidentFilter.options.first(where: call.has) {
            throw CommandError.usage("\(option.spelling) narrows --all, and does not go with ids.")
        }
        let local = try LocalClient(call)
        let staleness = try await local.refresh()
        var incidents: [Incident] = []
        for id in call.operands { incidents.append(try await find(id, in: local, call, staleness: staleness)) }
        if call.operands.isEmpty {
            let matching = try await filter.incidents(in: local, staleness: staleness).map(\.incident)
            incidents = matching.filter { action.applies(to: $0.state) }
            if incidents.isEmpty {
                // The status is not 75, which would say that something waits in the outbox.
                if let staleness { throw CommandError("no incident calls for that, but \(staleness)") }
                return warn("no incident calls for that.")
            }
        }
        try await send(action, on: incidents, with: local)
        for before in incidents { try await report(before, after: action, with: local, call) }
        if call.operands.isEmpty, staleness != nil { warn("the local copy may be out of date, so there may be more.") }
    }

    private static func send(_ action: IncidentAction, on incidents: [Incident], with local: LocalClient) async throws {
        let wording = Wording(options: ["seconds": .length, "user": .assignee, "text": .text])
        var refusal: Problem?
        for item in try await local.client.perform(action, on: incidents) {
            do {
                _ = try await wording.apply { try await local.deliver(item) }
            } catch let problem as Problem {
                // The user is told now, and has no text to lose that the shell does not remember.
                try await local.client.discard(item.id)
                refusal = refusal ?? problem
            }
        }
        if let refusal { throw refusal }
    }

    private static func report(
        _ before: Incident, after action: IncidentAction, with local: LocalClient, _ call: Invocation
    ) async throws {
        var incident = try await local.client.fetch(.incident(before.id))?.incident
        if incident == nil { incident = try? await local.client.incidentWithTimeline(before.id) }
        guard let incident else { return }
        let name = "\(incident.messageId) (\(incident.title.prefix(60)))"
        if case .note = action { return call.report(incident, "\(name) has your note.") }
        call.report(incident, "\(name) is \(incident.statusText).")
        if action == .acknowledge, incident.state == .open { warn("\(name) has got worse since, and goes on paging.") }
    }

    /// Asks a node about an incident that the local copy lacks, since the feed may have yet to bring it.
    private static func find(_ reference: String, in local: LocalClient, _ call: Invocation, staleness: CommandError?)
        async throws -> Incident
    {
        let id = try await local.client.fetch(.message(reference))?.message.incidentId ?? reference
        if let entry = try await local.client.fetch(.incident(id)) { return entry.incident }
        // An incident may outlast its messages.
        let all = try await local.client.fetch(.incidents(states: Set(Incident.State.allCases), limit: .max))
        if let entry = all.first(where: { $0.incident.messageId == reference }) { return entry.incident }
        var advice = staleness?.description ?? "\"tocsin incidents\" lists them, and --help lists the actions."
        if !call.has(.offline), staleness == nil {
            do {
                return try await local.client.incidentWithTimeline(id)
            } catch let error as TocsinError where error.kind == .refused || error.kind == .unreachable {
                if error.problem?.status != 404 { advice = error.description }
            }
        }
        throw CommandError("found no incident \(String(reflecting: reference)). \(advice)")
    }
}
