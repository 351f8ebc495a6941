import TocsinRecords
import TocsinTopics

/// Whether one person is pushed one entry of the log.
package enum PushDecision: Equatable, Sendable {
    /// It is their duty to answer, so it passes their quiet hours.
    case duty
    case ordinary
    case hushed(Hush)
}

extension PushOrder {
    /// The one rule of whom a message or a page is for, and why not. Pushes, streams, trails and counts all ask it.
    ///
    /// - Parameters:
    ///   - topic: Any member's view of it.
    ///   - isProgram: The receiver is a webhook, which is a feed: only a silence keeps a message from it.
    package func decision(for user: UserID, isSubscribed: Bool, in topic: TopicState, isProgram: Bool = false)
        -> PushDecision
    {
        if let hush, hush == .silenced || !isProgram { return .hushed(hush) }
        if called.contains(user) { return isGoodNews || hush != nil ? .ordinary : .duty }
        let isInAStep = escalates && topic.escalation?.step(of: user) != nil
        guard isForSubscribers, !isInAStep else { return .hushed(.notCalled) }
        return isSubscribed ? .ordinary : .hushed(.unsubscribed)
    }

    /// For everybody whom an incident pages.
    init(toAllOf incident: IncidentRecord, key: IncidentKey) {
        self.init()
        self.incident = IncidentID(key, generation: incident.generation)
        isForSubscribers = !incident.paging.isHandedOn || incident.resolvedAt != nil
        escalates = !incident.paging.stepSeconds.isEmpty
        called = incident.paging.called
        isGoodNews = incident.resolvedAt != nil
        intervalSeconds = incident.paging.intervalSeconds
    }
}
