import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Lets people choose their own passwords, with the last one or with a link from the operator.
///
/// A user has one link at a time. It ends when any password is set after it, which is why it works once. Until then it
/// changes nothing, so asking for a reset stops no page.
@CoreActor
package final class Passwords {
    static let invitationSeconds: Int64 = 7 * 86_400
    static let resetSeconds: Int64 = 86_400
    static let lifetimeSecondsLimit: Int64 = 30 * 86_400

    private let records: Records
    private let users: Users
    private let tokens: Tokens
    private let devices: Devices
    private let authenticator: Authenticator
    /// Keeps two requests with one link from both finding it unused.
    private let turns = UserSemaphores(capacity: 1, waitingLimit: 8)

    package init(records: Records, users: Users, tokens: Tokens, devices: Devices, authenticator: Authenticator) {
        self.records = records
        self.users = users
        self.tokens = tokens
        self.devices = devices
        self.authenticator = authenticator
    }

    /// The caller's own sign-in goes on. The others end with their devices, unless `keepsSignIns`.
    ///
    /// - Parameter host: Where the request came from. A wrong `current` counts as a wrong password from there.
    package func change(
        from current: String, to password: String, keepsSignIns: Bool, by caller: Caller, at host: String,
        copies: CopyCount
    ) async throws(Problem) -> PasswordChange {
        try caller.require(.account)
        let (id, user) = try localUser(caller.user.description)
        try PasswordHasher.check(password)
        return try await turns.run(for: id) { () throws(Problem) in
            do throws(Problem) {
                _ = try await authenticator.caller(name: user.name, password: current, from: host)
            } catch {
                // A client that is told 401 takes its sign-in for ended.
                throw error.status == 401 ? Self.wrongCurrent : error
            }
            let write = try await users.passwordWrite(password, for: id)
            let kept = tokens.writesCarryingSignIns(of: caller, includingOthers: keepsSignIns, to: write.stamp)
            // The password is last, so that no node has it before the sign-ins that outlast it.
            return try await store(kept + [write], for: id, named: user.name, by: caller.author, copies: copies)
        }
    }

    /// Makes the user if need be, and a link for their first password.
    package func invite(_ name: String, lifetimeSeconds: Int64?, baseURL: String, by proof: Operator, copies: CopyCount)
        async throws(Problem) -> PasswordLink
    {
        try Self.check(lifetimeSeconds: lifetimeSeconds)
        guard !records.has(Kinds.password.key(users.currentID(for: try Name(name, of: "user")))) else {
            throw Problem(
                status: 409, code: "user_exists",
                detail: "That user has a password. For a new one, use POST /api/v1/users/{user}/password-link.")
        }
        let user = try await users.create(name: name, password: nil, by: proof, copies: copies)
        return try await makeLink(
            for: user.id, lifetimeSeconds: lifetimeSeconds, baseURL: baseURL, by: proof, copies: copies)
    }

    /// It replaces the user's last link.
    package func makeLink(
        for reference: String, lifetimeSeconds: Int64?, baseURL: String, by _: Operator, copies: CopyCount
    ) async throws(Problem) -> PasswordLink {
        try Self.check(lifetimeSeconds: lifetimeSeconds)
        let (id, user) = try localUser(reference)
        guard !user.disabled else {
            throw Problem(status: 409, code: "user_disabled", detail: "That user is disabled. Enable them first.")
        }
        // The secret begins with its user's id, by which its record is found.
        let secret = "\(id)_" + (0..<2).map { _ in Base62.digits(from: SecureRandom.bytes(16), count: 15) }.joined()
        let usualSeconds = records.has(Kinds.password.key(id)) ? Self.resetSeconds : Self.invitationSeconds
        let stored = StoredPasswordLink(
            hash: SHA256.hash(Array(secret.utf8)), expiresAt: records.time + (lifetimeSeconds ?? usualSeconds) * 1000)
        try await replaceLink(of: id, with: stored, copies: copies)
        var link = describe(stored, of: id, named: user.name)
        link.url = baseURL + PasswordLink.path + secret
        return link
    }

    /// A user who has no link is no error.
    package func revokeLink(of reference: String, by _: Operator, copies: CopyCount) async throws(Problem) {
        try await replaceLink(of: try users.find(reference).id, with: nil, copies: copies)
    }

    /// Tells whose a link is, without using it.
    package func link(withSecret secret: String) async throws(Problem) -> PasswordLink {
        let (found, user) = try await workingLink(secret)
        return describe(found.link, of: found.user, named: user.name)
    }

    /// Uses a link. Every sign-in that was made with an earlier password ends.
    package func set(_ password: String, withSecret secret: String, copies: CopyCount) async throws(Problem)
        -> PasswordChange
    {
        let id = try await workingLink(secret).found.user
        return try await turns.run(for: id) { () throws(Problem) in
            let (found, user) = try await workingLink(secret)
            let write = try await users.passwordWrite(password, for: id, above: found.stamp)
            return try await store([write], for: id, named: user.name, by: .linkHolder, copies: copies)
        }
    }

    private struct FoundLink {
        let user: UserID
        let link: StoredPasswordLink
        let stamp: Stamp
    }

    private func workingLink(_ secret: String) async throws(Problem) -> (found: FoundLink, user: User) {
        guard let end = secret.lastIndex(of: "_"), let id = UserID(String(secret[..<end])),
            let row = try await records.read(Kinds.passwordLink.key(id)), let link = row.value,
            constantTimeEqual(link.hash, SHA256.hash(Array(secret.utf8))), let user = users[id]
        else { throw Self.refusal("unknown", "This link is incomplete, or has been replaced or withdrawn.") }
        let passwordStamp = try records.requireSoundReads { records.stamp(of: Kinds.password.key(id)) }
        guard passwordStamp ?? .zero < row.stamp else {
            throw Self.refusal("used", "This link has been used, or a password has been set since it was made.")
        }
        guard records.time < link.expiresAt else {
            throw Self.refusal("expired", "This link expired at \(Timestamp(milliseconds: link.expiresAt)).")
        }
        guard !user.disabled else {
            throw Problem(status: 403, code: "user_disabled", detail: "This user is disabled. Ask the operator.")
        }
        return (FoundLink(user: id, link: link, stamp: row.stamp), user)
    }

    /// The record never expires, so a node that was away cannot bring an earlier link back.
    private func replaceLink(of user: UserID, with link: StoredPasswordLink?, copies: CopyCount) async throws(Problem) {
        let key = Kinds.passwordLink.key(user)
        let earlier = try await records.read([key.address, Kinds.password.key(user).address])
        let stamp = records.nextStamp(above: earlier.versions.max()?.stamp)
        try await records.write([key.write(link, at: stamp)], by: .operator, copies: copies)
    }

    private func store(
        _ writes: [RecordWrite], for id: UserID, named name: String, by author: Author, copies: CopyCount
    )
        async throws(Problem) -> PasswordChange
    {
        let before = Array(devices.allEnabled(of: id))
        try await records.write(writes, by: author, copies: copies)
        let after = Set(devices.allEnabled(of: id).map(\.id))
        let lost = before.filter { !after.contains($0.id) }.sorted { $0.id < $1.id }
        return PasswordChange(
            user: Person(id: id.description, name: name),
            signedOutDevices: lost.map { $0.device(disabledReason: "Its sign-in has ended.") })
    }

    private func describe(_ link: StoredPasswordLink, of id: UserID, named name: String) -> PasswordLink {
        PasswordLink(
            user: Person(id: id.description, name: name), expiresAt: Timestamp(milliseconds: link.expiresAt),
            reset: records.has(Kinds.password.key(id)))
    }

    private func localUser(_ reference: String) throws(Problem) -> (id: UserID, user: User) {
        let found = try users.find(reference)
        guard found.user.issuer == nil else { throw Users.signsInAtProvider }
        return found
    }

    private static func check(lifetimeSeconds: Int64?) throws(Problem) {
        guard let lifetimeSeconds, !(1...lifetimeSecondsLimit).contains(lifetimeSeconds) else { return }
        throw .invalid("field", "\"expiresInSeconds\" must be from a second to 30 days, or be left out.")
    }

    private static func refusal(_ cause: String, _ detail: String) -> Problem {
        Problem(status: 410, code: "link_\(cause)", detail: "\(detail) Ask the operator for a new one.")
    }

    private static let wrongCurrent = Problem(
        status: 403, code: "wrong_password",
        detail:
            "That is not your current password. If you have none, or have forgotten it, ask the operator for a link.")
}
