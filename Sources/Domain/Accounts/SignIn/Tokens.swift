import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// The value of a token's record. The token itself is never stored.
private struct Grant: WireCodable {
    var hash: [UInt8]
    var label: String
    var scope: TokenScope
    var topics: [TopicID]?
    /// For a sign-in, the stamp of the password that it was made with, which is zero at a provider.
    var password: Stamp?
    var expiresAt: UnixMilliseconds?

    func write(to writer: inout ByteWriter) {
        writer.write(blob: hash)
        writer.write(label)
        writer.write(scope.rawValue)
        writer.write(optional: topics)
        writer.write(optional: password)
        writer.write(number: expiresAt ?? 0)
    }
}

extension Grant {
    init(from reader: inout ByteReader) throws(WireError) {
        (hash, label) = (try reader.blob(), try reader.text())
        // A scope from a later version must not be taken for one that this version knows.
        guard let scope = TokenScope(rawValue: try reader.text()) else { throw WireError("unknown scope") }
        (self.scope, topics, password) = (scope, try reader.optional([TopicID].self), try reader.optional(Stamp.self))
        let expiry = try reader.number()
        expiresAt = expiry == 0 ? nil : expiry
    }
}

/// Users' bearer tokens.
@CoreActor
package final class Tokens {
    static let perUserLimit = 10_000
    static let labelByteLimit = 256
    static let topicLimit = 1000
    static let lifetimeSecondsLimit: Int64 = 100 * 365 * 86_400
    /// The provider does not say when it drops a user, so a browser has to go back to it now and then.
    static let providerSignInSeconds: Int64 = 30 * 86_400

    let expiries: Expiries

    private let records: Records
    private let users: Users
    private let topics: Topics
    /// By token id. A record's key begins with its user, whom a token does not name.
    private var owners: [String: UserID] = [:]

    init(records: Records, users: Users, topics: Topics) {
        self.records = records
        self.users = users
        self.topics = topics
        expiries = Expiries(node: records.node)
        for record in records.node.replica.registers.records(.token, of: .directory) { directoryChanged(by: record) }
    }

    /// The tokens that still work, sorted by id.
    package func all(of user: UserID) -> [Token] {
        records.directory(.token, of: user).compactMap { record in
            guard let grant = standingGrant(record.key.name, of: user), !expiries.hasPassed(grant.expiresAt) else {
                return nil
            }
            return Self.token(record.draft, grant)
        }
    }

    /// `topics` are ids or names, and must exist. A token that was given an expiry passes it on to those it is the
    /// `maker` of.
    package func create(
        for user: UserID, label: String, scope: TokenScope, topics references: [String]?, lifetimeSeconds: Int64?,
        maker: Credential?, copies: CopyCount
    ) async throws(Problem) -> Token {
        guard label.utf8.count <= Self.labelByteLimit else {
            throw .invalid("label", "A token's label may have at most \(Self.labelByteLimit) bytes.")
        }
        var grant = Grant(hash: [], label: label, scope: scope)
        if let lifetimeSeconds {
            guard (1...Self.lifetimeSecondsLimit).contains(lifetimeSeconds) else {
                throw .invalid(
                    "field", "\"expiresInSeconds\" must be from 1 to \(Self.lifetimeSecondsLimit), or be left out.")
            }
            grant.expiresAt = records.node.time + lifetimeSeconds * 1000
        }
        if case .token(let id) = maker, let parent = standingGrant(id, of: user), parent.password == nil,
            let limit = parent.expiresAt
        {
            grant.expiresAt = min(grant.expiresAt ?? limit, limit)
        }
        if let references {
            guard (1...Self.topicLimit).contains(references.count) else {
                throw .invalid(
                    "topics", "Limit a token to from 1 to \(Self.topicLimit) topics, or leave \"topics\" out.")
            }
            let owner = Caller(owner: user)
            grant.topics = []
            for reference in references { grant.topics?.append(try await topics.find(reference, for: owner).id) }
        }
        return try await issue(grant, to: user, copies: copies)
    }

    package func revoke(_ id: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        guard records[directory: RecordKey(.token, user.scope, id)] != nil else { throw .notFound("token", id) }
        try await writeRevocation(of: id, user: user, copies: copies)
    }

    /// Ends the caller's token, with its streams and devices.
    package func signOut(_ caller: Caller, copies: CopyCount) async throws(Problem) {
        switch caller.credential {
        case .token(let id), .provider(let id, _): try await writeRevocation(of: id, user: caller.user, copies: copies)
        case .password: throw .invalid("request", "Signing out ends a token. Send the token, not the password.")
        }
    }

    /// Whether a credential that was good once still is. After a yes, `Authenticator.onAccessChange` tells when to
    /// ask again.
    package func isValid(_ credential: Credential, of user: UserID) -> Bool {
        let expiry = self.expiry(of: credential, user: user)
        guard isUnrevoked(credential, of: user), !expiries.hasPassed(expiry) else { return false }
        if let expiry { expiries.announce(at: expiry, for: user) }
        return true
    }

    package func expiry(of credential: Credential, user: UserID) -> UnixMilliseconds? {
        switch credential {
        case .token(let id): standingGrant(id, of: user)?.expiresAt
        case .password: nil
        case .provider(_, let expiresAt): expiresAt
        }
    }

    /// All that a device needs of its credential: a pager must not fall silent because time has passed.
    func isUnrevoked(_ credential: Credential, of user: UserID) -> Bool {
        guard users.isEnabled(user) else { return false }
        switch credential {
        case .token(let id): return standingGrant(id, of: user) != nil
        case .password(let stamp): return !hasNewPassword(user, since: stamp)
        case .provider(let session, _): return !isRevoked(session, of: user)
        }
    }

    func createSignIn(for user: UserID, password: Stamp, copies: CopyCount) async throws(Problem) -> Token {
        try await issue(Grant(hash: [], label: "Sign-in", scope: .full, password: password), to: user, copies: copies)
    }

    func createProviderSignIn(for user: UserID, copies: CopyCount) async throws(Problem) -> Token {
        let expiry = records.node.time + Self.providerSignInSeconds * 1000
        let grant = Grant(hash: [], label: "Single sign-on", scope: .full, password: .zero, expiresAt: expiry)
        return try await issue(grant, to: user, copies: copies)
    }

    /// Whom a token stands for, whether or not they are enabled or it has expired.
    func caller(forTokenHash hash: [UInt8]) -> Caller? {
        let id = Self.id(forHash: hash)
        guard let user = owners[id], let grant = standingGrant(id, of: user), constantTimeEqual(grant.hash, hash) else {
            return nil
        }
        return Caller(user: user, credential: .token(id: id), scope: grant.scope, topics: grant.topics.map(Set.init))
    }

    func directoryChanged(by record: Record) {
        if record.key.kind == .token { owners[record.key.name] = UserID(owning: record.key.scope) }
    }

    private func issue(_ grant: Grant, to user: UserID, copies: CopyCount) async throws(Problem) -> Token {
        if records.node.replica.registers.count(of: .token, ownedBy: user.scope, in: .directory) >= Self.perUserLimit,
            all(of: user).count >= Self.perUserLimit
        {
            throw .quota("tokens", limit: Self.perUserLimit)
        }
        // 32 characters beginning with tk_, which is what ntfy's clients expect.
        let secret = "tk_" + [15, 14].map { Base62.digits(from: SecureRandom.bytes(16), count: $0) }.joined()
        var grant = grant
        grant.hash = SHA256.hash(Array(secret.utf8))
        let draft = records.draft(RecordKey(.token, user.scope, Self.id(forHash: grant.hash)), value: grant.wireBytes)
        try await records.write([draft], to: .directory, copies: copies)
        var token = Self.token(draft, grant)
        token.token = secret
        return token
    }

    private func writeRevocation(of id: String, user: UserID, copies: CopyCount) async throws(Problem) {
        try await records.write(
            [records.draft(RecordKey(.tokenRevocation, user.scope, id))], to: .directory, copies: copies)
    }

    private func isRevoked(_ id: String, of user: UserID) -> Bool {
        records[directory: RecordKey(.tokenRevocation, user.scope, id)] != nil
    }

    private func standingGrant(_ id: String, of user: UserID) -> Grant? {
        guard !isRevoked(id, of: user),
            let grant: Grant = records[directory: RecordKey(.token, user.scope, id)]?.decoded()
        else { return nil }
        return grant.password.map { hasNewPassword(user, since: $0) } ?? false ? nil : grant
    }

    private func hasNewPassword(_ user: UserID, since stamp: Stamp) -> Bool {
        users.password(of: user).map { $0.stamp > stamp } ?? false
    }

    private static func id(forHash hash: [UInt8]) -> String { Base62.digits(from: hash, count: 15) }

    private static func token(_ draft: Draft, _ grant: Grant) -> Token {
        Token(
            id: draft.key.name, label: grant.label, scope: grant.scope, topics: grant.topics?.map(\.description),
            createdAt: Timestamp(milliseconds: draft.stamp.time),
            expiresAt: grant.expiresAt.map(Timestamp.init(milliseconds:)))
    }
}
