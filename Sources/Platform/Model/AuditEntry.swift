/// One change, and who made it.
package struct AuditEntry: Codable, Equatable, Sendable {
    /// A topic or a team.
    package struct Place: Codable, Equatable, Sendable {
        package var id: String
        package var name: String

        package init(id: String, name: String) {
            self.id = id
            self.name = name
        }
    }

    package var id: String
    package var at: Timestamp
    /// A user, or else `operator`, `link` or `system` as both id and name.
    package var by: Person
    /// A noun, a dot and what happened, such as `check.paused`.
    package var action: String
    /// The name of what it happened to.
    package var subject: String
    /// The subject's id, if it is a user, a team or a topic.
    package var subjectId: String?
    package var topic: Place?
    package var team: Place?
    /// What was set, in words.
    package var detail: String?
    /// True if it is the latest of a flood of like changes, and stands for the others of its hour.
    package var folded: Bool?

    package init(id: String, at: Timestamp, by: Person, action: String, subject: String) {
        self.id = id
        self.at = at
        self.by = by
        self.action = action
        self.subject = subject
    }
}
