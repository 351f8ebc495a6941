import Foundation
import TocsinModel

/// A question for the local store, which ``TocsinClient/fetch(_:)`` answers once and ``TocsinClient/observe(_:)``
/// answers again whenever the answer changes. No query uses the network, and none shows an expired message.
public struct Query<Value: Equatable & Sendable>: Sendable {
    let read: @Sendable (ClientStore) throws -> Value
}

extension Query where Value == [TopicSummary] {
    /// All topics, the one with the latest message first.
    public static var topics: Query { Query { try $0.summaries() } }
}

extension Query where Value == TopicSummary? {
    /// The topic with this id, alias or name. The user's own topic comes before a shared one of the same name, and a
    /// name that several shared topics have is an error.
    public static func topic(_ reference: String) -> Query {
        Query { store in try store.topic(reference).map(store.summary) }
    }
}

extension Query where Value == [StoredMessage] {
    /// The latest messages, newest first.
    ///
    /// - Parameters:
    ///   - topicID: Nil means all topics.
    ///   - search: Words and "quoted phrases" that must all occur in the title, the body or a tag. Any part of a word
    ///     matches, and letter case and accents are ignored.
    ///   - onlyUnread: Leaves out what the user has read.
    ///   - limit: The most messages.
    ///   - before: The last message of the page before, for the next page.
    public static func messages(
        in topicID: String? = nil, matching search: String = "", onlyUnread: Bool = false, limit: Int = 100,
        before: StoredMessage? = nil
    ) -> Query {
        let filter = MessageFilter(topicID: topicID, search: search, onlyUnread: onlyUnread)
        return Query { try $0.messages(filter, limit: limit, before: before) }
    }
}

extension Query where Value == StoredMessage? {
    /// The message with this id, in any topic.
    public static func message(_ id: String) -> Query { Query { try $0.message(id) } }
}

extension Query where Value == [StoredIncident] {
    /// Incidents, the one that opened last first.
    ///
    /// - Parameters:
    ///   - topicID: Nil means all topics.
    ///   - states: By default, all that have not ended.
    ///   - limit: The most incidents.
    public static func incidents(
        in topicID: String? = nil, states: Set<Incident.State> = [.open, .acknowledged, .snoozed], limit: Int = 1000
    ) -> Query {
        Query { try $0.incidents(in: topicID, states: states, limit: limit) }
    }
}

extension Query where Value == StoredIncident? {
    /// The incident with this id. ``TocsinClient/incidentWithTimeline(_:)`` gets its timeline.
    public static func incident(_ id: String) -> Query { Query { try $0.incident(id) } }
}

extension Query where Value == Int {
    /// Over all topics. It is the app's badge.
    public static var unreadCount: Query { Query { try $0.unreadCount() } }
}

extension Query where Value == [OutboxItem] {
    /// What waits, what has failed, and what was sent last, in the order in which it was added.
    public static var outbox: Query { Query { try $0.outbox() } }
}

extension Query where Value == Account? {
    /// Nil when nobody is signed in.
    public static var account: Query {
        Query { store in
            try store[.session].map { Account(user: $0.user, nodes: $0.nodes.compactMap { URL(string: $0) }) }
        }
    }
}

extension Query where Value == SyncStatus {
    /// How fresh and how whole the local copy is.
    public static var syncStatus: Query {
        Query { store in
            let feed = try store.feed
            return SyncStatus(caughtUpAt: feed.caughtUpAt, isRebuilding: feed.isRebuilding, gapAt: feed.gapAt)
        }
    }
}
