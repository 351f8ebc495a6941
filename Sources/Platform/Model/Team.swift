/// An owner of topics, tokens and schedules that outlives its members.
public struct Team: Codable, Equatable, Sendable, Identifiable {
    public var id: String
    public var name: String
    /// The caller's role. It is nil for the operator.
    public var role: Role?

    public init(id: String, name: String, role: Role? = nil) {
        self.id = id
        self.name = name
        self.role = role
    }
}

/// A group at the provider of single sign-on whose people are members of a team.
public struct TeamGroup: Codable, Equatable, Sendable {
    public var name: String
    public var role: Role

    public init(name: String, role: Role) {
        self.name = name
        self.role = role
    }
}
