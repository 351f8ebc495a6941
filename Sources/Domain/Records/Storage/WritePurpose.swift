import TocsinReplication

/// What a write is for, which decides how soon it is refused when room runs out. The first go first.
enum WritePurpose: Equatable, Sendable {
    case metrics
    /// Also a note on an incident, which must not spend the allowance for alerts.
    case ordinaryMessage
    /// A message of an incident, a check or a rule, one of high priority, or a delayed one, which may be a dead man's
    /// switch.
    case alert
    /// A new topic, token, device or silence. Somebody who is to make room must be able to sign in.
    case setup
    /// Answers, deletions, settings and the server's own records. They are small or replace others.
    case upkeep

    private static let leastAlertPriority: UInt8 = 4
    private static let metricsKinds = [Kinds.summaries.code, Kinds.series.code]
    private static let incidentKinds = [
        Kinds.incidentEvent.code, Kinds.checkBoard.code, Kinds.ruleBoard.code, Kinds.clusterBoard.code,
    ]
    private static let setupKinds = [Kinds.topic.code, Kinds.token.code, Kinds.device.code, Kinds.silencedUntil.code]

    init(of drafts: [Draft]) {
        let kinds = drafts.map(\.key.kind)
        if let message = drafts.first(where: { $0.key.kind == Kinds.message.code }) {
            // Timers are the listed kinds.
            let hasIncident = kinds.contains { $0.isListed || Self.incidentKinds.contains($0) }
            let priority = (try? MessageValue.Header(wireBytes: message.value))?.priority ?? 0
            self = hasIncident || priority >= Self.leastAlertPriority ? .alert : .ordinaryMessage
        } else if drafts.contains(where: { $0.key.kind == Kinds.delayedMessage.code && !$0.value.isEmpty }) {
            self = .alert
        } else if drafts.contains(where: Self.isNote) {
            self = .ordinaryMessage
        } else if kinds.contains(where: Self.metricsKinds.contains) {
            self = .metrics
        } else {
            self = kinds.contains(where: Self.setupKinds.contains) ? .setup : .upkeep
        }
    }

    private static func isNote(_ draft: Draft) -> Bool {
        draft.key.kind == Kinds.incidentEvent.code && (try? IncidentEvent(wireBytes: draft.value))?.isNote == true
    }
}
