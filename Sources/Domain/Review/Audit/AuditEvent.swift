import TocsinRecords

/// What one written record means to a person, before anything in it has been given its name.
struct AuditEvent {
    /// What was changed, which decides the logs that tell of it.
    enum Place {
        /// The log of a user, and the operator's. For a team as the owner of tokens, the team's log alone.
        case account(UserID)
        /// The user's own log alone.
        case preferences(UserID)
        /// The log of the topic's team, or else of its owner.
        case topic(TopicID)
        /// The log of the topic's last owner, and that of the team which is given it.
        case gift(TopicID, to: TeamID)
        case team(TeamID)
        /// The team's log, and the operator's.
        case roster(TeamID)
        /// The operator's log alone.
        case cluster
    }

    enum Subject {
        case user(UserID)
        case team(TeamID)
        case topic(TopicID)
        case named(String)
    }

    let action: String
    let subject: Subject
    let place: Place
    /// It must hold no secret.
    var detail: String
    /// A user's own name for a token or a device, which the operator's log leaves out.
    var label: String

    init(_ action: String, _ subject: Subject, in place: Place, _ detail: String = "", label: String = "") {
        self.action = action
        self.subject = subject
        self.place = place
        self.detail = detail
        self.label = label
    }

    init(_ action: String, of user: UserID, _ detail: String = "", label: String = "") {
        self.init(action, .user(user), in: .account(user), detail, label: label)
    }

    init(_ action: String, of topic: TopicID, _ detail: String = "") {
        self.init(action, .topic(topic), in: .topic(topic), detail)
    }
}
