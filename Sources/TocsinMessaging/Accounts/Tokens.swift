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
    /// For a sign-in, the stamp of the password that it was made with.
    var password: Stamp?

    func write(to writer: inout ByteWriter) {
        writer.write(blob: hash)
        writer.write(label)
        writer.write(scope.rawValue)
        writer.write(optional: topics)
        writer.write(optional: password)
    }
}

extension Grant {
    init(from reader: inout ByteReader) throws(WireError) {
        (hash, label) = (try reader.blob(), try reader.text())
        // A scope from a later version must not be taken for one that this version knows.
        guard let scope = TokenScope(rawValue: try reader.text()) else { throw WireError("unknown scope") }
        (self.scope, topics, password) = (scope, try reader.optional([TopicID].self), try reader.optional(Stamp.self))
    }
}

/// Users' bearer tokens.
@CoreActor
package final class Tokens {
    static let perUserLimit = 10_000
    static let labelByteLimit = 256
    static let topicLimit = 1000

    private let records: Records
    private let users: Users
    private let topics: Topics
    /// By token id. A record's key begins with its user, whom a token does not name.
    private var owners: [String: UserID] = [:]

    init(records: Records, users: Users, topics: Topics) {
        self.records = records
        self.users = users
        self.topics = topics
        for record in records.node.replica.registers.records(.token, of: .directory) { directoryChanged(by: record) }
    }

    /// The tokens that still work, sorted by id.
    package func all(of user: UserID) -> [Token] {
        records.directory(.token, of: user).compactMap { record in
            standingGrant(record.key.name, of: user).map { Self.token(record.draft, $0) }
        }
    }

    /// `topics` are ids or names, and must exist.
    package func create(
        for user: UserID, label: String, scope: TokenScope, topics references: [String]?, copies: CopyCount
    ) async throws(Problem) -> Token {
        guard label.utf8.count <= Self.labelByteLimit else {
            throw .invalid("label", "A token's label may have at most \(Self.labelByteLimit) bytes.")
        }
        var grant = Grant(hash: [], label: label, scope: scope)
        if let references {
            guard (1...Self.topicLimit).contains(references.count) else {
                throw .invalid(
                    "topics", "Limit a token to from 1 to \(Self.topicLimit) topics, or leave \"topics\" out.")
            }
            let owner = Caller(user: user, credential: .password(.zero), scope: .full, topics: nil)
            grant.topics = []
            for reference in references { grant.topics?.append(try await topics.find(reference, for: owner).id) }
        }
        return try await issue(grant, to: user, copies: copies)
    }

    package func revoke(_ id: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        guard records[directory: RecordKey(.token, user.scope, id)] != nil else { throw .notFound("token", id) }
        try await records.write(
            [records.draft(RecordKey(.tokenRevocation, user.scope, id))], to: .directory, copies: copies)
    }

    /// Whether a credential that was good once still is.
    package func isValid(_ credential: Credential, of user: UserID) -> Bool {
        guard users.isEnabled(user) else { return false }
        switch credential {
        case .token(let id): return standingGrant(id, of: user) != nil
        case .password(let stamp): return !hasNewPassword(user, since: stamp)
        }
    }

    func createSignIn(for user: UserID, password: Stamp, copies: CopyCount) async throws(Problem) -> Token {
        try await issue(Grant(hash: [], label: "Sign-in", scope: .full, password: password), to: user, copies: copies)
    }

    /// Whom a token stands for, whether or not they are enabled.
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

    private func standingGrant(_ id: String, of user: UserID) -> Grant? {
        guard records[directory: RecordKey(.tokenRevocation, user.scope, id)] == nil,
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
            createdAt: Timestamp(milliseconds: draft.stamp.time))
    }
}
