import Foundation
import TocsinModel

/// A topic as a list shows it.
public struct TopicSummary: Equatable, Identifiable, Sendable {
    public let topic: Topic
    public let unreadCount: Int
    public let latest: Message?

    public var id: String { topic.id }
    /// The user's alias for the topic, or else its name.
    public var name: String { topic.alias ?? topic.name }
}

/// A message, and what has been done about it. Marks that still wait in the outbox count.
public struct StoredMessage: Equatable, Identifiable, Sendable {
    public let message: Message
    public let isRead: Bool
    public let acknowledgement: Acknowledgement?
    /// The acknowledgement was made here, and the team has yet to hear of it.
    public let isAcknowledgementWaiting: Bool
    /// Orders the messages of one millisecond.
    let version: String

    public var id: String { message.id }

    package func isAfter(_ other: StoredMessage) -> Bool {
        (message.createdAt, version) > (other.message.createdAt, other.version)
    }
}

/// An incident as the cluster last described it. Actions that still wait in the outbox count.
public struct StoredIncident: Equatable, Identifiable, Sendable {
    public let incident: Incident
    /// The user's alias for its topic, or else the topic's name.
    public let topicName: String
    /// What was done here that the team has yet to hear of, oldest first.
    public let waitingActions: [IncidentAction]
    /// It makes an observer hear of a change that shows only in the timeline.
    let version: String

    public var id: String { incident.id }
}

/// Who is signed in, and where.
public struct Account: Equatable, Sendable {
    /// Nil only in a store that no node has answered yet.
    public let user: User?
    public let nodes: [URL]
}

/// How fresh and how whole the local copy is.
public struct SyncStatus: Equatable, Sendable {
    /// When the copy last took in all that there was. Nil before the first sync has ended.
    public let caughtUpAt: Timestamp?
    /// The feed is being read from its start, as after signing in or a `reset`.
    public let isRebuilding: Bool
    /// When a node said that messages may have expired unseen. ``TocsinClient/dismissGap()`` clears it.
    public let gapAt: Timestamp?
}
