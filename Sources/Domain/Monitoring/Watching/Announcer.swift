import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// Publishes transitions, and changes their board in the same write.
@CoreActor
struct Announcer {
    let messaging: Messaging
    /// Such as `check`. It is the messages' tag, and begins their keys.
    let source: String

    /// - Parameter earlier: The board's record as the transitions were worked out from it.
    func announce(_ transitions: [Transition], on key: RecordKey, after earlier: Record?, through: Stamp? = nil)
        async throws(Problem)
    {
        guard let topic = messaging.audiences.heldTopic(TopicID(key.scope)) else { throw Problem(.unavailable) }
        let (records, count) = (messaging.records, (earlier?.stamp ?? .zero).successor)
        var board = Board(earlier)
        board.through = through ?? board.through
        var drafts: [Draft] = []
        for transition in transitions {
            board.open.removeAll { $0.subject == transition.subject }
            if case .firing(let incident, _, _) = transition { board.open.append(incident) }
            let incident = derivedHash(source, key.scope.bytes, Array(key.name.utf8), Array(transition.subject.utf8))
            let message = message(for: transition, key: "\(source)-\(Base62.digits(from: incident, count: 15))")
            let id = derivedHash("transition", incident, count.wireBytes, [message.state == .firing ? 1 : 0])
            drafts += topic.drafts(
                for: message, id: Base62.digits(from: id, count: 12), stamp: records.node.nextStamp())
        }
        let write = WriteCall(
            drafts + [Draft(key: key, stamp: count, value: board.wireBytes)], to: key.scope.shard,
            assurance: Assurance(copies: 2, awaitsAllReplicas: false), keepsExisting: true)
        _ = try await records.call(write)
    }

    private func message(for transition: Transition, key: String) -> MessageDraft {
        var message =
            switch transition {
            case .firing(let incident, let body, let priority):
                MessageDraft(title: incident.title, body: body, priority: priority, state: .firing)
            case .resolved(_, let title, let body):
                MessageDraft(title: title, body: body, state: .resolved)
            }
        message.title = message.title.cut(toByteCount: MessageLimits.titleBytes)
        message.body = message.body.cut(toByteCount: MessageLimits.bodyBytes)
        (message.key, message.tags) = (key, [source])
        return message
    }
}
