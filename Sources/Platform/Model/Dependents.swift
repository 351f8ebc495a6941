/// What depends on a user, and stops when they are disabled or deleted.
public struct Dependents: Codable, Equatable, Sendable {
    public struct Rule: Codable, Equatable, Sendable {
        public var name: String
        public var topic: NamedTopic

        public init(name: String, topic: NamedTopic) {
            self.name = name
            self.topic = topic
        }
    }

    /// Their tokens that can publish or write metrics, without their sign-ins.
    public var tokens: [Token] = []
    /// The rules that read their metrics.
    public var rules: [Rule] = []
    /// Their own topics that have other members.
    public var sharedTopics: [NamedTopic] = []
    /// Some nodes were out of reach, so topics and rules may be missing, and members untold.
    public var incomplete = false

    public init() {}
}

/// A topic as somebody sees it who need not be one of its members.
public struct NamedTopic: Codable, Equatable, Sendable {
    public var id: String
    public var name: String

    public init(id: String, name: String) {
        self.id = id
        self.name = name
    }
}
