import TocsinCollections
import TocsinDispatch
import TocsinEventLoop
import TocsinRecords

/// The topics whose audiences the dispatcher has. Those with pushes left always stay, and the others while there is room.
@CoreActor
final class ActiveTopics {
    typealias Recipients = [RecipientID: (user: UserID, device: String)]

    /// About what the dispatcher and this object keep for one recipient.
    private static let recipientBytes = 320
    /// About what they keep for a topic besides its recipients, and for one that has none.
    private static let topicBytes = 4096
    private static let emptyTopicBytes = 512

    private final class Topic {
        var recipients = Recipients()
        var byteCount = 0
        var isBusy = false
    }

    /// The topics that may have pushes left.
    private(set) var busy: [TopicID] = []

    private let byteLimit: Int
    private var topics: [TopicID: Topic] = [:]
    private var byteCount = 0
    /// The topics in the order in which they are forgotten. One that is busy again is passed over.
    private var idle = UniqueQueue<TopicID>()

    init(byteLimit: Int) { self.byteLimit = byteLimit }

    /// Whether a topic may be taken in before it has anything to push, which makes its first push a little quicker.
    var hasAmpleRoom: Bool { byteCount < byteLimit / 4 }

    func contains(_ id: TopicID) -> Bool { topics[id] != nil }

    func recipient(_ recipient: RecipientID, of id: TopicID) -> (user: UserID, device: String)? {
        topics[id]?.recipients[recipient]
    }

    /// Returns false for a topic that is not active.
    @discardableResult
    func markBusy(_ id: TopicID) -> Bool {
        guard let topic = topics[id] else { return false }
        if !topic.isBusy { busy.append(id) }
        topic.isBusy = true
        return true
    }

    func setRecipients(_ recipients: Recipients, of id: TopicID) {
        let topic = topics[id] ?? Topic()
        topics[id] = topic
        topic.recipients = recipients
        byteCount -= topic.byteCount
        // A very large audience counts for less than it takes, or it would be worked out again for each message.
        let recipientBytes = min(recipients.count * Self.recipientBytes, byteLimit / 4)
        topic.byteCount = recipients.isEmpty ? Self.emptyTopicBytes : Self.topicBytes + recipientBytes
        byteCount += topic.byteCount
        markBusy(id)
    }

    /// Notes which topics have no pushes left, and returns those that it has forgotten to make room.
    func review(isSettled: (TopicID) -> Bool) -> [TopicID] {
        busy.removeAll { id in
            guard isSettled(id) else { return false }
            topics[id]?.isBusy = false
            idle.add(id)
            return true
        }

        var forgotten: [TopicID] = []
        while byteCount > byteLimit, let id = idle.take() {
            guard let topic = topics[id], !topic.isBusy, isSettled(id) else {
                markBusy(id)
                continue
            }
            topics[id] = nil
            byteCount -= topic.byteCount
            forgotten.append(id)
        }
        return forgotten
    }
}
