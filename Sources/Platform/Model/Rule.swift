/// A condition on metrics, such as "the p95 of duration by host is above 2 for 5 minutes".
public struct RuleSettings: Codable, Equatable, Sendable {
    public enum Statistic: String, CaseIterable, Codable, Sendable {
        case mean, min, max, p95, count
        /// The fraction of values that `equals` or `notEquals` picks, from 0 to 1.
        case share
        /// Holds for a window without values, and takes no threshold.
        case noData

        public init(from decoder: any Decoder) throws {
            self = try Self.decodeCase(from: decoder)
        }
    }

    public var measurement: String
    public var field: String
    public var statistic: Statistic
    public var above: Double?
    public var below: Double?
    public var equals: String?
    public var notEquals: String?
    /// Each combination of these tags' values is judged by itself.
    public var groupBy: [String]?
    /// Only series with these tags count.
    public var `where`: [String: String]?
    /// What the statistic is taken over. Nil is 60 with `forSeconds`, and 300 without.
    public var windowSeconds: Int?
    /// The condition must hold for a window that ends in each minute of this time.
    public var forSeconds: Int?
    /// A window with fewer values says nothing. Nil is 1.
    public var minCount: Int?
    /// Of the firing messages. Nil is 4.
    public var priority: Int?

    public init(measurement: String, field: String, statistic: Statistic) {
        self.measurement = measurement
        self.field = field
        self.statistic = statistic
    }

    /// `equals` and `notEquals` may be booleans, and `groupBy` one string with commas.
    public init(from decoder: any Decoder) throws {
        let fields = try decoder.container(keyedBy: CodingKeys.self)
        func text(_ key: CodingKeys) throws -> String? {
            try (try? fields.decode(Bool.self, forKey: key))?.description
                ?? fields.decodeIfPresent(String.self, forKey: key)
        }
        measurement = try fields.decode(String.self, forKey: .measurement)
        field = try fields.decode(String.self, forKey: .field)
        statistic = try fields.decode(Statistic.self, forKey: .statistic)
        above = try fields.decodeIfPresent(Double.self, forKey: .above)
        below = try fields.decodeIfPresent(Double.self, forKey: .below)
        equals = try text(.equals)
        notEquals = try text(.notEquals)
        groupBy =
            try (try? fields.decode(String.self, forKey: .groupBy))?.split(separator: ",").map { String($0).trimmed }
            ?? fields.decodeIfPresent([String].self, forKey: .groupBy)
        self.where = try fields.decodeIfPresent([String: String].self, forKey: .where)
        windowSeconds = try fields.decodeIfPresent(Int.self, forKey: .windowSeconds)
        forSeconds = try fields.decodeIfPresent(Int.self, forKey: .forSeconds)
        minCount = try fields.decodeIfPresent(Int.self, forKey: .minCount)
        priority = try fields.decodeIfPresent(Int.self, forKey: .priority)
    }
}

/// A topic's rule. On the wire its settings stand beside its other fields.
public struct Rule: Codable, Equatable, Sendable {
    public enum Status: String, Codable, Sendable {
        case ok, firing
        /// Its user has been disabled, or may no longer publish to the topic.
        case paused
        /// It is not firing, and no point that it reads has come within its window.
        case noData
    }

    public var name: String
    public var topicId: String
    /// The id of the user or the team whose metrics it reads.
    public var userId: String
    public var settings: RuleSettings
    public var status: Status
    /// The groups that have an open incident, such as `host=api.example.com`.
    public var firing: [String]

    private enum CodingKeys: CodingKey {
        case name, topicId, userId, status, firing
    }

    public init(name: String, topicId: String, userId: String, settings: RuleSettings, status: Status, firing: [String])
    {
        self.name = name
        self.topicId = topicId
        self.userId = userId
        self.settings = settings
        self.status = status
        self.firing = firing
    }

    public init(from decoder: any Decoder) throws {
        let fields = try decoder.container(keyedBy: CodingKeys.self)
        self.init(
            name: try fields.decode(String.self, forKey: .name),
            topicId: try fields.decode(String.self, forKey: .topicId),
            userId: try fields.decode(String.self, forKey: .userId), settings: try RuleSettings(from: decoder),
            status: try fields.decode(Status.self, forKey: .status),
            firing: try fields.decode([String].self, forKey: .firing))
    }

    public func encode(to encoder: any Encoder) throws {
        try settings.encode(to: encoder)
        var fields = encoder.container(keyedBy: CodingKeys.self)
        try fields.encode(name, forKey: .name)
        try fields.encode(topicId, forKey: .topicId)
        try fields.encode(userId, forKey: .userId)
        try fields.encode(status, forKey: .status)
        try fields.encode(firing, forKey: .firing)
    }
}
