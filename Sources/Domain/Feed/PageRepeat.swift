import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// One more call for attention to an incident.
package struct PageRepeat: Sendable {
    /// Its id is the same on every node, and different for each repeat.
    package let page: StoredMessage
    /// What it shows.
    package let message: StoredMessage
    /// The message that an Acknowledge button names, or the page if that has expired. Nil where there is no button.
    package let acknowledgedID: String?

    /// A page whose message has expired shows its incident's title.
    package init(_ page: StoredMessage, of message: StoredMessage?) {
        let order = page.order
        self.page = page
        self.message = message ?? Self.substitute(for: page, title: order.title, key: page.key)
        acknowledgedID = order.isGoodNews ? nil : (message ?? page).id
    }

    /// A summary in the place of the page and of others like it. Each replaces the last on a device.
    package init(_ page: StoredMessage, summing titles: [String]) {
        let (title, body) = Storm.summary(of: titles, areResolved: false)
        self.page = page
        // Incidents that have yet to repeat are not counted.
        message = Self.substitute(for: page, title: "At least " + title, body: body, key: "tocsin-storm")
        acknowledgedID = nil
    }

    /// An incident may be more urgent than the message that it shows.
    package var priority: Int { page.order.isGoodNews ? message.priority : max(message.priority, page.priority) }

    private static func substitute(for page: StoredMessage, title: String, body: String = "", key: String?)
        -> StoredMessage
    {
        let message = Message(
            id: page.order.messageID, topicId: page.topic.description, title: title, body: body,
            createdAt: page.createdAt, priority: page.priority, key: key)
        let value = MessageValue(message, order: nil)
        return StoredMessage(unwritten: Kinds.message.key(page.topic, message.id).write(value, at: page.stamp))
    }
}
