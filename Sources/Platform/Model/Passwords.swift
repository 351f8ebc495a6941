/// A link with which one person chooses a password, once.
package struct PasswordLink: Codable, Equatable, Sendable {
    /// What stands between a node's address and the secret. A browser never sends what follows the `#`.
    package static let path = "/app/#/welcome/"

    package var user: Person
    package var expiresAt: Timestamp
    /// The user has a password, which the new one replaces.
    package var reset: Bool
    /// Only the reply that makes the link has it.
    package var url: String?

    package init(user: Person, expiresAt: Timestamp, reset: Bool) {
        self.user = user
        self.expiresAt = expiresAt
        self.reset = reset
    }
}

/// What a new password has brought about.
package struct PasswordChange: Codable, Equatable, Sendable {
    package var user: Person
    /// The devices whose sign-ins have ended. They are not paged until somebody signs in on them again.
    package var signedOutDevices: [Device]

    package init(user: Person, signedOutDevices: [Device]) {
        self.user = user
        self.signedOutDevices = signedOutDevices
    }
}
