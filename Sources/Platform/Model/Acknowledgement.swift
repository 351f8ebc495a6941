/// Tells everyone who shares a topic who has taken a message on, and when.
public struct Acknowledgement: Codable, Equatable, Sendable {
    public var topicId: String
    public var messageId: String
    public var userId: String
    public var userName: String
    public var at: Timestamp
    /// It does not cover the pages of its incident that came after the message. Nil is false.
    public var upToMessage: Bool?

    public init(
        topicId: String, messageId: String, userId: String, userName: String, at: Timestamp, upToMessage: Bool? = nil
    ) {
        self.topicId = topicId
        self.messageId = messageId
        self.userId = userId
        self.userName = userName
        self.at = at
        self.upToMessage = upToMessage
    }
}
