import Foundation
import Observation
import TocsinKit

/// One incident, with its timeline and what can be done about it.
@MainActor @Observable
public final class IncidentModel {
    /// What the user is typing.
    public var note = ""
    public var assignee = ""
    /// Nil until the store has the incident.
    public private(set) var entry: StoredIncident?
    /// Oldest first.
    public private(set) var timeline: [Incident.Entry] = []
    /// The people of the next escalation step.
    public private(set) var next: [Person] = []
    /// Why the timeline may be missing or out of date. It needs a node.
    public private(set) var timelineFault: String?
    public private(set) var failure: String?
    private let client: TocsinClient
    private let id: String

    public init(client: TocsinClient, incidentID: String) {
        self.client = client
        id = incidentID
    }

    /// Follows the incident until the task is cancelled, and fetches its timeline after each change.
    public func observe() async {
        async let history: Void = followTimeline()
        do {
            for try await found in client.observe(.incident(id)) { entry = found }
        } catch {
            if !(error is CancellationError) { failure = error.localizedDescription }
        }
        await history
    }

    public func refreshTimeline() async {
        do {
            let incident = try await client.incidentWithTimeline(id)
            timeline = incident.timeline ?? []
            next = incident.next ?? []
            timelineFault = nil
        } catch let error as TocsinError {
            timelineFault = error.kind == .unreachable ? "Offline. The timeline needs a connection." : error.description
        } catch {
            // The task was cancelled, so nobody is looking.
        }
    }

    public func offers(_ action: IncidentAction) -> Bool {
        entry.map { action.applies(to: $0.incident.state) } ?? false
    }

    /// It works offline too. Returns false if `failure` says why nothing was done.
    @discardableResult
    public func perform(_ action: IncidentAction) async -> Bool {
        guard let entry else { return false }
        do {
            try await client.perform(action, on: [entry.incident])
            failure = nil
        } catch {
            failure = error.localizedDescription
        }
        return failure == nil
    }

    public func addNote() async { if await perform(.note(text: note)) { note = "" } }

    public func assign() async {
        if await perform(.assign(user: assignee.trimmingCharacters(in: .whitespaces))) { assignee = "" }
    }

    /// It observes apart from `entry`, so that a slow network does not hold up what the store already knows.
    private func followTimeline() async {
        do {
            for try await _ in client.observe(.incident(id)) { await refreshTimeline() }
        } catch {
            if !(error is CancellationError) { timelineFault = error.localizedDescription }
        }
    }
}
