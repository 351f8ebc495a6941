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
