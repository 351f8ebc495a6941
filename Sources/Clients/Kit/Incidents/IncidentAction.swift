import TocsinModel

/// Something that a person does about an incident.
public enum IncidentAction: Codable, Equatable, Sendable {
    /// Stops the paging until something gets worse, or the topic's time for an acknowledgement is up.
    case acknowledge
    /// Takes an acknowledgement back, so that the incident pages again.
    case unacknowledge
    /// Stops the paging for a while. The time counts from now, however long the action waits in the outbox.
    case snooze(seconds: Int)
    /// Hands the incident to a member of its topic, given by name or id, who is paged.
    case assign(user: String)
    case note(text: String)
    case resolve

    /// How long a snooze may be.
    public static let snoozeSeconds = 5...86400

    /// The last segment of its route.
    package var route: String {
        switch self {
        case .acknowledge: "ack"
        case .unacknowledge: "unack"
        case .snooze: "snooze"
        case .assign: "assign"
        case .note: "notes"
        case .resolve: "resolve"
        }
    }

    /// Whether it would change an incident in this state.
    public func applies(to state: Incident.State) -> Bool {
        switch self {
        case .acknowledge: state == .open || state == .snoozed
        case .unacknowledge: state == .acknowledged
        case .snooze, .assign, .resolve: state != .resolved
        case .note: true
        }
    }

    /// Throws for an action that no node would take.
    func validate() throws(TocsinError) {
        switch self {
        case .snooze(let seconds) where !Self.snoozeSeconds.contains(seconds):
            throw TocsinError(.invalid, "A snooze lasts from 5 seconds to a day.")
        case .assign(let user) where user.allSatisfy(\.isWhitespace):
            throw TocsinError(.invalid, "Name the person to whom the incident goes.")
        case .note(let text) where text.allSatisfy(\.isWhitespace):
            throw TocsinError(.invalid, "A note needs a text.")
        case .acknowledge, .unacknowledge, .snooze, .assign, .note, .resolve: break
        }
    }
}

/// An incident as a person saw it when they acted, so that an action which waits covers nothing that came later.
struct SeenIncident: Codable, Equatable, Sendable {
    let id: String
    let messageId: String
    var acknowledgedAt: Timestamp?
}

/// An action on one incident that no node has taken yet.
struct WaitingAction: Codable {
    let action: IncidentAction
    let seen: SeenIncident
    /// When it was made, on the cluster's clock.
    let at: Timestamp

    /// Shows what a node will make of it. Only a node can judge a message that came since, so that leaves all as it is.
    func preview(on incident: inout Incident, by user: User?) {
        guard incident.messageId == seen.messageId, action.applies(to: incident.state) else { return }
        switch action {
        case .acknowledge:
            incident.state = .acknowledged
            incident.acknowledgedBy = user.map { Person(id: $0.id, name: $0.name) }
            // The node sets the time, and taking the acknowledgement back must not name another.
            incident.acknowledgedAt = nil
            incident.snoozedUntil = nil
            incident.nextPageAt = nil
        case .unacknowledge:
            guard seen.acknowledgedAt == nil || seen.acknowledgedAt == incident.acknowledgedAt else { return }
            incident.state = .open
            incident.acknowledgedBy = nil
            incident.acknowledgedAt = nil
        case .snooze(let seconds):
            incident.state = .snoozed
            incident.snoozedUntil = Timestamp(milliseconds: at.milliseconds + Int64(seconds) * 1000)
            incident.nextPageAt = incident.snoozedUntil
        case .resolve:
            incident.state = .resolved
            incident.resolvedAt = at
            incident.nextPageAt = nil
        case .assign, .note: break
        }
    }
}
