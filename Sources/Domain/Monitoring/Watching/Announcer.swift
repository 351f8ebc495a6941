import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics
import TocsinUnicode

/// Publishes transitions, and changes their board in the same write.
@CoreActor
struct Announcer {
    private static let unconfirmedNote = "This node cannot reach the others, which may have heard what it has not."

    let held: HeldTopics
    let publisher: Publisher
    /// Such as `check`. It is the messages' tag, and begins their keys.
    let source: String

    /// - Parameters:
    ///   - found: Has the board as the transitions were worked out from it.
    ///   - unconfirmed: The subjects whose alarms rest on a silence that the other replicas could not be asked about.
    func announce<Name>(
        _ transitions: [Transition], on key: Key<TopicID, Name, Board>, as found: RecordSet, through: Stamp? = nil,
        unconfirmed: Set<String> = []
    ) async throws(Problem) {
        guard let topic = held[key.owner] else { throw Problem(.unavailable) }
        let changeCount = (found.stamp(of: key) ?? .zero).successor
        var board = found[key]?.value ?? Board()
        board.through = through ?? board.through
        var messages: [(id: String, draft: MessageDraft)] = []
        for transition in transitions {
            board.open.removeAll { $0.subject == transition.subject }
            if case .firing(let alarm, _, _) = transition { board.open.append(alarm) }
            let alarm = derivedHash(
                source, topic.id.scope.bytes, Array(key.nameText.utf8), Array(transition.subject.utf8))
            var draft = message(for: transition, key: "\(source)-\(Base62.digits(from: alarm, count: 15))")
            if unconfirmed.contains(transition.subject) {
                draft = Unconfirmed.marked(draft)
                draft.body = "\(Self.unconfirmedNote)\n\n\(draft.body)".cut(toByteCount: MessageLimits.bodyBytes)
            }
            let id = derivedHash("transition", alarm, changeCount.wireBytes, [draft.state == .firing ? 1 : 0])
            messages.append((Base62.digits(from: id, count: 12), draft))
        }
        try await publisher.publish(
            ownMessages: messages, as: .alarm, to: topic, with: [key.write(board, at: changeCount)])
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
        message.key = key
        message.tags = [source]
        return message
    }
}
