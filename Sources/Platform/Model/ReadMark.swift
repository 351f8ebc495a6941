/// Says that one person has read a message. It holds on all their devices.
public struct ReadMark: Codable, Equatable, Sendable {
    public var topicId: String
    public var messageId: String
    /// The message's key, if it has one.
    public var key: String?

    public init(topicId: String, messageId: String, key: String? = nil) {
        self.topicId = topicId
        self.messageId = messageId
        self.key = key
    }
}

/// The reply to marking a list of messages read.
package struct MarkedMessages: Codable, Equatable, Sendable {
    /// The most ids in one request.
    package static let limit = 1000

    /// How many were unread.
    package var marked: Int
    /// The ids that the topic has no message for.
    package var missing: [String]

    package init(marked: Int, missing: [String]) { (self.marked, self.missing) = (marked, missing) }
}
