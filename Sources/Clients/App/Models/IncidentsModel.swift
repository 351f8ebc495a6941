import Foundation
import Observation
import TocsinKit

/// The incidents of all topics, with those that nobody has answered first.
@MainActor @Observable
public final class IncidentsModel {
    /// How many of the latest incidents that have ended are listed.
    static let resolvedLimit = 50

    public private(set) var open: [StoredIncident] = []
    /// Acknowledged or snoozed.
    public private(set) var answered: [StoredIncident] = []
    public private(set) var resolved: [StoredIncident] = []
    public private(set) var failure: String?
    private let client: TocsinClient

    init(client: TocsinClient) { self.client = client }

    /// Follows the store until the task is cancelled.
    public func observe() async {
        async let ended: Void = follow(.incidents(states: [.resolved], limit: Self.resolvedLimit)) { $0.resolved = $1 }
        await follow(.incidents(limit: .max)) { model, entries in
            model.open = entries.filter { $0.incident.state == .open }.sorted {
                ($0.incident.priority, $0.incident.openedAt) > ($1.incident.priority, $1.incident.openedAt)
            }
            model.answered = entries.filter { $0.incident.state != .open }
        }
        await ended
    }

    /// It works offline too. Pass the entries that were on the screen.
    public func perform(_ action: IncidentAction, on entries: [StoredIncident]) async {
        do {
            try await client.perform(action, on: entries.map(\.incident))
            failure = nil
        } catch {
            failure = error.localizedDescription
        }
    }

    private func follow(_ query: Query<[StoredIncident]>, show: @MainActor (IncidentsModel, [StoredIncident]) -> Void)
        async
    {
        do {
            for try await entries in client.observe(query) { show(self, entries) }
        } catch {
            if !(error is CancellationError) { failure = error.localizedDescription }
        }
    }
}

extension StoredIncident {
    /// How it stands, in a line.
    public var statusText: String {
        var parts: [String]
        switch incident.state {
        case .open: parts = [incident.unanswered == true ? "Nobody answered" : "Open"]
        case .acknowledged: parts = [incident.acknowledgedBy.map { "Acknowledged by \($0.name)" } ?? "Acknowledged"]
        case .snoozed: parts = ["Snoozed"]
        case .resolved: parts = ["Resolved"]
        }
        if incident.state != .resolved {
            if let assignee = incident.assignee { parts.append("Assigned to \(assignee.name)") }
            if incident.silencedUntil != nil { parts.append("Silenced") }
            if incident.flapping == true { parts.append("Flapping") }
            if incident.unreachable == true { parts.append("It reaches nobody") }
        }
        if !waitingActions.isEmpty { parts.append("The team has not been told yet") }
        return parts.joined(separator: ". ") + "."
    }
}
