/// An account.
public struct User: Codable, Equatable, Sendable {
    public var id: String
    public var name: String
    public var disabled: Bool

    public init(id: String, name: String, disabled: Bool = false) {
        self.id = id
        self.name = name
        self.disabled = disabled
    }
}
