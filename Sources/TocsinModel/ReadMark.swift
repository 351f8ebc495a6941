/// Says that one person has read a message. It holds on all their devices.
public struct ReadMark: Codable, Equatable, Sendable {
    public var topicId: String
    public var messageId: String

    public init(topicId: String, messageId: String) {
        self.topicId = topicId
        self.messageId = messageId
    }
}
