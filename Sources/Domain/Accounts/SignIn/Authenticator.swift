import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinModel
import TocsinReplication

/// Tells who is calling, from this node's own copy of the directory.
@CoreActor
package final class Authenticator {
    /// Wrong passwords for one name from one address: this many at once, and then one for each interval.
    static let failureBurst = 10
    nonisolated static let failureInterval = Duration.seconds(6)
    /// Credentials whose checks are remembered. The memory is emptied when it is full.
    static let cacheLimit = 100_000

    private struct Guesser: Hashable {
        let user: UserID
        let host: String
    }

    /// Called when some of a user's credentials may have ended.
    package var onAccessChange: (UserID) -> Void = { _ in }

    private let records: Records
    private let users: Users
    private let tokens: Tokens
    private let hasher: PasswordHasher
    private let operatorTokenHash: [UInt8]
    /// Keys the password cache, so that its keys are no quicker a way to guess than the stored hashes.
    private let cacheKey = SecureRandom.bytes(32)
    private var cache: [[UInt8]: (caller: Caller, expiresAt: UnixMilliseconds?)] = [:]
    private var runningChecks: [[UInt8]: Task<Result<Bool, Problem>, Never>] = [:]
    private var failures = RateLimiter<Guesser>(interval: failureInterval, burst: failureBurst)

    init(records: Records, users: Users, tokens: Tokens, hasher: PasswordHasher, operatorToken: String) {
        self.records = records
        self.users = users
        self.tokens = tokens
        self.hasher = hasher
        operatorTokenHash = SHA256.hash(Array(operatorToken.utf8))
        tokens.expiries.onExpiry = { self.onAccessChange($0) }
    }

    /// Nil for a token that is unknown or revoked.
    package func principal(forToken token: String) throws(Problem) -> Principal? {
        let hash = SHA256.hash(Array(token.utf8))
        var known = cache[hash]
        if known == nil, let caller = tokens.caller(forTokenHash: hash) {
            _ = try admit(caller, under: hash)
            known = cache[hash]
        }
        guard let known else { return isOperatorToken(hash) ? .operator : nil }
        if let expiry = known.expiresAt, tokens.expiries.hasPassed(expiry) { throw .tokenExpired(at: expiry) }
        return .user(known.caller)
    }

    /// The user whom a provider vouches for, who is made now if this is the first sight of them.
    package func caller(for identity: Identity) async throws(Problem) -> Caller {
        if tokens.expiries.hasPassed(identity.expiresAt) { throw .tokenExpired(at: identity.expiresAt) }
        let user = try await users.providerUsers.user(for: identity)
        guard users.isEnabled(user) else { throw Self.disabled }
        guard tokens.isUnrevoked(identity.credential, of: user) else {
            throw Problem(status: 401, code: "invalid_token", detail: "This token has been signed out. Sign in again.")
        }
        return Caller(user: user, credential: identity.credential, scope: .full, topics: nil)
    }

    /// Exchanges a provider's word for a token.
    package func signIn(as identity: Identity, copies: CopyCount) async throws(Problem) -> String {
        let user = try await caller(for: identity).user
        return try await tokens.createProviderSignIn(for: user, copies: copies).token ?? ""
    }

    package func caller(name typed: String, password: String, from host: String) async throws(Problem) -> Caller {
        guard let name = try? Name(typed, of: "user") else { throw Self.wrongPassword }
        let user = users.currentID(for: name)
        let guesser = Guesser(user: user, host: host)
        let record = users.password(of: user)
        // With the stored hash in the key, a check that began before a reset cannot answer for the new password.
        let key = HMAC.sha256(
            derivedHash("password", user.scope.bytes, record?.value ?? [], Array(password.utf8)), key: cacheKey)
        if runningChecks[key] == nil {
            // Before the cache, which would otherwise answer any number of guesses.
            guard failures.hasRoom(for: guesser, at: SystemClock.monotonic) else { throw Self.throttled }
            if let known = cache[key] { return known.caller }
            runningChecks[key] = check(password, against: record?.text, for: guesser, key: key)
        }
        guard try await runningChecks[key]?.value.get() == true, let record, users.password(of: user) == record else {
            throw Self.wrongPassword
        }
        return try admit(Caller(user: user, credential: .password(record.stamp), scope: .full, topics: nil), under: key)
    }

    /// Exchanges a password for a token.
    package func signIn(name: String, password: String, from host: String, copies: CopyCount) async throws(Problem)
        -> (token: String, user: User)
    {
        let caller = try await caller(name: name, password: password, from: host)
        guard case .password(let stamp) = caller.credential, let user = users[caller.user],
            let token = try await tokens.createSignIn(for: caller.user, password: stamp, copies: copies).token
        else { throw Self.wrongPassword }
        return (token, user)
    }

    /// Makes this node's operator token work on every node, in place of the one that it had before.
    func shareOperatorToken(logger: Logger) async {
        let key = RecordKey(.operatorToken, .cluster, records.node.name.description)
        guard records[directory: key]?.value != operatorTokenHash else { return }
        do {
            let draft = records.draft(key, value: operatorTokenHash)
            try await records.write([draft], to: .directory, copies: CopyCount(minimum: 1))
        } catch {
            logger.warning("This node's operator token works only here until it restarts", ["cause": error])
        }
    }

    func directoryChanged(by record: Record) {
        users.providerUsers.directoryChanged(by: record)
        guard [.deletion, .standing, .password, .tokenRevocation].contains(record.key.kind) else { return }
        cache = [:]
        onAccessChange(UserID(owning: record.key.scope))
    }

    /// Equal attempts at the same time share one check, and a right password gives its charge back.
    private func check(_ password: String, against hash: String?, for guesser: Guesser, key: [UInt8])
        -> Task<Result<Bool, Problem>, Never>
    {
        _ = failures.take(for: guesser, at: SystemClock.monotonic)
        return Task {
            defer { runningChecks[key] = nil }
            do throws(Problem) {
                let isRight = try await hasher.verify(password, against: hash)
                if isRight { failures.giveBack(for: guesser) }
                return .success(isRight)
            } catch {
                failures.giveBack(for: guesser)
                return .failure(error)
            }
        }
    }

    private func admit(_ caller: Caller, under key: [UInt8]) throws(Problem) -> Caller {
        guard users.isEnabled(caller.user) else { throw Self.disabled }
        if cache.count >= Self.cacheLimit { cache = [:] }
        cache[key] = (caller, tokens.expiry(of: caller.credential, user: caller.user))
        return caller
    }

    /// A member's token ends when the member is removed, or starts with another.
    private func isOperatorToken(_ hash: [UInt8]) -> Bool {
        let shared = records.node.replica.roster.names.filter { $0 != records.node.name }.compactMap {
            records[directory: RecordKey(.operatorToken, .cluster, $0.description)]?.value
        }
        return (shared + [operatorTokenHash]).contains { constantTimeEqual($0, hash) }
    }

    private static let disabled = Problem(
        status: 401, code: "user_disabled", detail: "This user is disabled. Ask the operator.")
    private static let wrongPassword = Problem(
        status: 401, code: "invalid_credentials", detail: "The name or the password is wrong.")
    nonisolated static let throttled = Problem(
        status: 429, code: "too_many_failures",
        detail: "There have been too many wrong passwords for this name. Wait a few seconds, then try again.")
}
