/// What is put to make or change a schedule.
public struct ScheduleSettings: Codable, Equatable, Sendable {
    /// People who take turns.
    public struct Layer: Codable, Equatable, Sendable {
        /// Names or ids, in the order of their turns.
        public var users: [String]
        /// The first hand-off, as a local time such as `2027-10-25T09:00`.
        public var start: String
        /// The length of a turn by the local clock, such as `12h` or `7d`.
        public var every: String
        /// The layer covers only these hours. Nil is all hours.
        public var only: [Window]?

        public init(users: [String], start: String, every: String, only: [Window]? = nil) {
            self.users = users
            self.start = start
            self.every = every
            self.only = only
        }
    }

    /// Some hours of some days. One that passes midnight belongs to the day on which it starts.
    public struct Window: Codable, Equatable, Sendable {
        /// Such as `sat` or `mon-fri`. Nil is every day.
        public var days: [String]?
        /// A local time such as `09:00`. Nil is midnight.
        public var from: String?
        public var to: String?

        public init(days: [String]? = nil, from: String? = nil, to: String? = nil) {
            self.days = days
            self.from = from
            self.to = to
        }
    }

    /// An IANA name, such as `Europe/Berlin`.
    public var timeZone: String
    /// A later layer wins.
    public var layers: [Layer]

    public init(timeZone: String, layers: [Layer]) {
        self.timeZone = timeZone
        self.layers = layers
    }
}

/// A team's schedule. Its `timeZone` and `layers` are exactly as they were last put.
public struct OnCallSchedule: Codable, Equatable, Sendable {
    public var name: String
    public var teamId: String
    public var timeZone: String
    public var layers: [ScheduleSettings.Layer]
    /// Whom each entry of the layers' `users` stands for.
    public var people: [String: Person]
    /// When these settings count from, which may be in the future.
    public var since: Timestamp

    public init(name: String, teamId: String, settings: ScheduleSettings, people: [String: Person], since: Timestamp) {
        self.name = name
        self.teamId = teamId
        timeZone = settings.timeZone
        layers = settings.layers
        self.people = people
        self.since = since
    }

    public var settings: ScheduleSettings { ScheduleSettings(timeZone: timeZone, layers: layers) }
}

/// A time for which one person is on call. Its end is not in it.
public struct Shift: Codable, Equatable, Sendable {
    public var user: Person
    public var start: Timestamp
    public var end: Timestamp

    public init(user: Person, start: Timestamp, end: Timestamp) {
        self.user = user
        self.start = start
        self.end = end
    }
}

/// Puts somebody on call for a time, whatever the layers say.
public struct ShiftOverride: Codable, Equatable, Sendable {
    public var id: String
    public var user: Person
    public var start: Timestamp
    public var end: Timestamp
    public var createdBy: Person

    public init(id: String, user: Person, start: Timestamp, end: Timestamp, createdBy: Person) {
        self.id = id
        self.user = user
        self.start = start
        self.end = end
        self.createdBy = createdBy
    }
}

/// What is sent to make a `ShiftOverride`.
public struct OverrideDraft: Codable, Equatable, Sendable {
    /// A name or an id. Nil is the caller.
    public var user: String?
    /// Nil, or a time that has passed, is now.
    public var start: Timestamp?
    public var end: Timestamp

    public init(user: String? = nil, start: Timestamp? = nil, end: Timestamp) {
        self.user = user
        self.start = start
        self.end = end
    }
}

/// Who is on call for one schedule now.
public struct OnCall: Codable, Equatable, Sendable {
    /// The team's name.
    public var team: String
    public var teamId: String
    public var schedule: String
    /// Nil, and null on the wire, in a gap.
    @Nullable public var user: Person?
    /// When the shift or the gap ends. Nil, and null on the wire, if that is over a year away.
    @Nullable public var until: Timestamp?
    /// The next shift's person.
    public var next: Person?

    public init(team: String, teamId: String, schedule: String) {
        self.team = team
        self.teamId = teamId
        self.schedule = schedule
    }
}

/// An address at which a calendar app reads shifts.
public struct CalendarFeed: Codable, Equatable, Sendable {
    public var id: String
    /// Whoever has it can read the shifts.
    public var url: String
    /// These three are nil for the feed of the user's own shifts.
    public var team: String?
    public var teamId: String?
    public var schedule: String?

    public init(id: String, url: String) {
        self.id = id
        self.url = url
    }
}
