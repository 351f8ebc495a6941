import TocsinModel
import TocsinRecords
import TocsinReplication

/// Some of the messages between two heads that have no read mark of their own.
package struct UnmarkedPage: Sendable {
    package let messages: [StoredMessage]
    /// The heads to go on from.
    package let reached: Heads
    package let hasMore: Bool
}

extension Records {
    /// Goes through up to `limit` of a topic's messages.
    package func unmarkedMessages(in topic: TopicID, of marks: MarkScope, after: Heads, through: Heads, limit: Int)
        async throws(Problem) -> UnmarkedPage
    {
        let query = ChangeQuery(scope: topic.scope, kinds: [Kinds.message.code], after: after, limit: limit)
        let page = try await changes(query)
        let messages = page.entries.filter { through.covers($0.dot) }
        let known = try await read(messages.map { Kinds.readMark.key(marks, $0.id).address })
        return UnmarkedPage(
            messages: messages.filter { known.stamp(of: Kinds.readMark.key(marks, $0.id)) == nil },
            reached: page.through, hasMore: page.hasMore && !page.through.covers(through))
    }
}

extension ReadMark {
    package init(_ message: StoredMessage) {
        self.init(topicId: message.topic.description, messageId: message.id, key: message.key)
    }
}
