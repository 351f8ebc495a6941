/// Who published a message, by the names that they had at the time.
public struct MessageSender: Codable, Hashable, Sendable {
    /// The name of a user or a team.
    public var name: String
    /// The start of the token's label, or the id of a token that has none. Nil for a password or a provider's JWT.
    public var token: String?

    public init(name: String, token: String? = nil) {
        self.name = name
        self.token = token
    }
}
