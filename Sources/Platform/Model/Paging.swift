/// Makes a topic's messages repeat until someone acknowledges them, without their senders asking for it.
public struct PagingRule: Codable, Equatable, Sendable {
    /// It applies from this priority up.
    public var priority: Int
    public var repeatSeconds: Int
    /// How long the repeats go on. Nil is three hours.
    public var repeatForSeconds: Int?
    /// After this long an acknowledgement lapses, and the incident pages again. Nil is never.
    public var ackTimeoutSeconds: Int?

    public init(priority: Int, repeatSeconds: Int, repeatForSeconds: Int? = nil) {
        self.priority = priority
        self.repeatSeconds = repeatSeconds
        self.repeatForSeconds = repeatForSeconds
    }
}

/// Pages a topic's members one step after another, until somebody acknowledges.
public struct EscalationRule: Codable, Equatable, Sendable {
    public struct Step: Codable, Equatable, Sendable {
        /// Counted from the incident's first message.
        public var afterSeconds: Int
        /// Ids. A request may also give names.
        public var users: [String]
        /// Names of schedules of the topic's team. The step pages whoever is on call for them when it fires.
        public var schedules: [String]?

        public init(afterSeconds: Int, users: [String], schedules: [String]? = nil) {
            self.afterSeconds = afterSeconds
            self.users = users
            self.schedules = schedules
        }

        public init(from decoder: any Decoder) throws {
            let fields = try decoder.container(keyedBy: CodingKeys.self)
            afterSeconds = try fields.decode(Int.self, forKey: .afterSeconds)
            users = try fields.decodeIfPresent([String].self, forKey: .users) ?? []
            schedules = try fields.decodeIfPresent([String].self, forKey: .schedules)
        }
    }

    /// Goes through the steps again when nobody has answered the last.
    public struct StartOver: Codable, Equatable, Sendable {
        /// Counted from the last step.
        public var afterSeconds: Int
        public var times: Int

        public init(afterSeconds: Int, times: Int) {
            self.afterSeconds = afterSeconds
            self.times = times
        }
    }

    /// It applies from this priority up. Nil is 4.
    public var priority: Int?
    public var steps: [Step]
    /// Nil goes through the steps once.
    public var startOver: StartOver?

    public init(priority: Int? = nil, steps: [Step]) {
        self.priority = priority
        self.steps = steps
    }
}

/// A daily stretch in which only messages of priority 5 are pushed to a user.
public struct QuietHours: Codable, Equatable, Sendable {
    /// Local times such as `22:00`. The stretch may pass midnight.
    public var start: String
    public var end: String
    /// An IANA name, such as `Europe/Berlin`.
    public var timeZone: String

    public init(start: String, end: String, timeZone: String) {
        self.start = start
        self.end = end
        self.timeZone = timeZone
    }
}
