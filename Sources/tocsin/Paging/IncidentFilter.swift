import TocsinEventLoop
import TocsinKit
import TocsinModel
import TocsinUnicode

extension Option {
    fileprivate static let state = Option(
        "state", "STATES", "Only these of open, acknowledged, snoozed and resolved, with commas, or \"all\"",
        suggestions: .words(Incident.State.allCases.map(\.rawValue) + ["all"]))
    fileprivate static let topic = Option("topic", "TOPIC", "Only those of this topic", suggestions: .topics)
    fileprivate static let key = Option("key", "KEY", "Only those with this key")
    fileprivate static let priority = Option("priority", "N", "Only those from this priority up")
    fileprivate static let mine = Option(flag: "mine", "Only those that you acknowledged, or that are assigned to you")
}

/// The incidents that a command's options choose.
@CoreActor
struct IncidentFilter {
    static let options: [Option] = [.state, .topic, .key, .priority, .mine]
    static let all = Option(flag: "all", "Act on every incident that calls for it and passes the filters")

    private let call: Invocation
    private let states: Set<Incident.State>
    private let lowestPriority: Int

    init(_ call: Invocation) throws {
        self.call = call
        let words = call.all(.state).flatMap { $0.split(separator: ",") }.map { String($0).withoutOuterSpaces }
        states = words.isEmpty ? [.open, .acknowledged, .snoozed] : Set(try words.flatMap(Self.states))
        guard let priority = Priority.parse(call[.priority] ?? "1") else {
            throw CommandError.usage("--priority must be 1 to 5, or min, low, default, high or urgent.")
        }
        lowestPriority = priority
    }

    /// Newest first, from the local copy.
    func incidents(in local: LocalClient, staleness: CommandError?) async throws -> [StoredIncident] {
        var topicID: String?
        if let reference = call[.topic] {
            // The status of a stale copy would say that an action waits in the outbox.
            let cause = call.has(Self.all) ? staleness.map { CommandError($0.description) } : staleness
            topicID = try await local.topic(reference, staleness: cause).id
        }
        let userID = try await local.client.fetch(.account)?.user?.id
        return try await local.client.fetch(.incidents(in: topicID, states: states, limit: .max)).filter { entry in
            let incident = entry.incident
            let isMine = [incident.acknowledgedBy, incident.assignee].contains { $0 != nil && $0?.id == userID }
            return incident.priority >= lowestPriority && (!call.has(.key) || incident.key == call[.key])
                && (!call.has(.mine) || isMine)
        }
    }

    private nonisolated static func states(named word: String) throws -> [Incident.State] {
        let name = word.lowercased()
        if name == "all" { return Incident.State.allCases }
        if name == "ack" || name == "acked" { return [.acknowledged] }
        guard let state = Incident.State(rawValue: name) else {
            throw CommandError.usage("--state takes open, acknowledged, snoozed, resolved or all.")
        }
        return [state]
    }
}
