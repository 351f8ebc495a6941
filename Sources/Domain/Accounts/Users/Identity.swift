import TocsinModel
import TocsinReplication

/// What a provider's verified token says about its bearer.
package struct Identity: Sendable {
    let subject: String
    let profile: Profile
    let credential: Credential
    let issuedAt: UnixMilliseconds
    let expiresAt: UnixMilliseconds

    /// - Parameters:
    ///   - session: The same for all the tokens that one sign-out is to end.
    ///   - hasWholeProfile: Whether a name or an address that the token lacks is one that the user lacks.
    package init(
        issuer: String, subject: String, username: String?, email: String?, hasWholeProfile: Bool, session: [UInt8],
        issuedAt: UnixMilliseconds, expiresAt: UnixMilliseconds
    ) {
        // A name must not pass for somebody's address, nor an address for somebody's name.
        let email = Self.handle(email, isAddress: true)
        let username = Self.handle(username ?? (email == nil ? subject : nil), isAddress: false)
        self.subject = subject
        profile = Profile(issuer: issuer, username: username, email: email, asOf: hasWholeProfile ? issuedAt : 0)
        credential = .provider(
            session: Base62.digits(from: derivedHash("session", session), count: 15), expiresAt: expiresAt)
        self.issuedAt = issuedAt
        self.expiresAt = expiresAt
    }

    /// Where people sign in by address, Cognito's user name is only the subject again.
    var displayName: String {
        (profile.username == subject ? nil : profile.username) ?? profile.email ?? subject
    }

    private static func handle(_ text: String?, isAddress: Bool) -> String? {
        guard let text, let name = try? Name(text, of: "user") else { return nil }
        return name.folded.utf8.contains(UInt8(ascii: "@")) == isAddress ? name.text : nil
    }
}

/// What a provider's user is called. It may change at any time, and decides nothing about who they are.
struct Profile: Sendable, WireCodable {
    let issuer: String
    let username: String?
    let email: String?
    /// When the provider said so, or zero if it said only part.
    let asOf: UnixMilliseconds

    /// The folded texts that the user is found by.
    var handles: [String] { [username, email].compactMap { $0.flatMap { try? Name($0, of: "user").folded } } }

    func replaces(_ other: Profile) -> Bool {
        asOf > other.asOf && (username != other.username || email != other.email)
    }

    func write(to writer: inout ByteWriter) {
        for text in [issuer, username ?? "", email ?? ""] { writer.write(text) }
        writer.write(number: asOf)
    }
}

extension Profile {
    init(from reader: inout ByteReader) throws(WireError) {
        let (issuer, username, email) = (try reader.text(), try reader.text(), try reader.text())
        self.init(
            issuer: issuer, username: username.isEmpty ? nil : username, email: email.isEmpty ? nil : email,
            asOf: try reader.number())
    }
}
