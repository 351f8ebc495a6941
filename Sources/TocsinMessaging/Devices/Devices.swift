import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Throws when a platform's token is malformed, or points where pushes may not go.
package typealias DeviceRules = (Platform, _ token: String) throws(Problem) -> Void

/// Where users' pushes go. A device is its platform and token, and belongs to whoever registered it last.
@CoreActor
package final class Devices {
    static let perUserLimit = 20_000
    static let tokenByteLimit = 4096

    private let records: Records
    private let users: Users
    private let tokens: Tokens
    private let rules: DeviceRules
    /// Each device's holder, so that a move can be made known to the user who lost it.
    private var holders: [String: UserID] = [:]
    private var enabledByUser: [UserID: [Registration]] = [:]

    init(records: Records, users: Users, tokens: Tokens, rules: @escaping DeviceRules) {
        self.records = records
        self.users = users
        self.tokens = tokens
        self.rules = rules
        for record in records.node.replica.registers.records(.deviceHolder, of: .directory) {
            holders[record.key.name] = record.decoded().map(UserID.init(owning:))
        }
    }

    /// The devices on which a user is signed in, sorted by id.
    package func all(of user: UserID) -> [Device] {
        records.directory(.device, of: user).compactMap { signedIn($0.key.name, of: user) }.map { registration in
            let reason = rejection(of: registration)
            return Device(
                id: registration.id, platform: registration.platform, enabled: reason == nil, disabledReason: reason)
        }
    }

    /// Nil unless pushes are to go to the device.
    package func enabled(_ id: String, of user: UserID) -> Registration? {
        signedIn(id, of: user).flatMap { rejection(of: $0) == nil ? $0 : nil }
    }

    func allEnabled(of user: UserID) -> [Registration] {
        if let known = enabledByUser[user] { return known }
        let found = records.directory(.device, of: user).compactMap { enabled($0.key.name, of: user) }
        enabledByUser[user] = found
        return found
    }

    /// Safe to repeat. `formerID` names the same device under an earlier token, which is signed out.
    package func register(
        _ platform: Platform, token: String, replacing formerID: String?, for caller: Caller, copies: CopyCount
    )
        async throws(Problem) -> Device
    {
        guard (1...Self.tokenByteLimit).contains(token.utf8.count) else {
            throw .invalid("token", "A device's token must have from 1 to \(Self.tokenByteLimit) bytes.")
        }
        try rules(platform, token)
        let (user, id) = (caller.user, Registration.id(platform, token: token))
        try checkQuota(of: user, adding: id)
        let earlier = [RecordKind.device, .deviceSignOut].compactMap {
            records[directory: RecordKey($0, user.scope, id)]
        }
        let stamp = records.node.nextStamp(above: earlier.map(\.stamp).max())
        let registration = Registration(
            user: user, platform: platform, token: token,
            secret: earlier.first.flatMap(Registration.init)?.secret ?? SecureRandom.bytes(24),
            since: enabled(id, of: user)?.since ?? stamp, credential: caller.credential, stamp: stamp)
        var drafts = [registration.draft, Draft(key: Self.holderKey(id), stamp: stamp, value: user.scope.wireBytes)]
        if let formerID, formerID != id { drafts += signOutDrafts([formerID], of: user) }
        try await records.write(drafts, to: .directory, copies: copies)
        let secret = platform == .webhook ? "whsec_" + Base64.encode(registration.secret) : nil
        return Device(id: id, platform: platform, secret: secret)
    }

    package func signOut(_ id: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        let drafts = signOutDrafts([id], of: user)
        guard !drafts.isEmpty else { throw .notFound("device", id) }
        try await records.write(drafts, to: .directory, copies: copies)
    }

    /// Signs out whichever of the user's devices have this token. An unknown token is no error.
    package func signOut(token: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        let ids = Platform.allCases.map { Registration.id($0, token: token) }
        var drafts = signOutDrafts(ids, of: user)
        // This node may not have heard of the registration yet, and a sign-out must not be lost for that.
        if drafts.isEmpty { drafts = ids.map { records.draft(RecordKey(.deviceSignOut, user.scope, $0)) } }
        try await records.write(drafts, to: .directory, copies: copies)
    }

    /// Disables a device that its provider no longer knows, unless it has been registered again since.
    package func reject(_ registration: Registration, reason: String) async throws(Problem) {
        guard enabled(registration.id, of: registration.user)?.stamp == registration.stamp else { return }
        let key = RecordKey(.deviceRejection, registration.user.scope, registration.id)
        // It takes the stamp of the registration that it judges, so a later registration is always above it.
        let draft = Draft(
            key: key, stamp: registration.stamp, value: Rejection(of: registration.stamp, reason: reason).wireBytes)
        try await records.write([draft], to: .directory, copies: CopyCount(minimum: 1))
    }

    /// Returns the users whose enabled devices the record may have changed.
    func directoryChanged(by record: Record) -> [UserID] {
        var affected = record.key.scope == .cluster ? [] : [UserID(owning: record.key.scope)]
        if record.key.kind == .deviceHolder {
            let holder = records[directory: record.key]?.decoded().map(UserID.init(owning:))
            affected = [holders[record.key.name], holder].compactMap(\.self)
            holders[record.key.name] = holder
        }
        for user in affected { enabledByUser[user] = nil }
        return affected
    }

    private func signedIn(_ id: String, of user: UserID) -> Registration? {
        guard holders[id] == user,
            var registration = records[directory: RecordKey(.device, user.scope, id)].flatMap(Registration.init),
            records[directory: RecordKey(.deviceSignOut, user.scope, id)].map({ $0.stamp < registration.stamp })
                ?? true,
            tokens.isValid(registration.credential, of: user)
        else { return nil }
        registration.since = max(registration.since, users.standing(of: user).since)
        return registration
    }

    private func rejection(of registration: Registration) -> String? {
        let key = RecordKey(.deviceRejection, registration.user.scope, registration.id)
        guard let rejection: Rejection = records[directory: key]?.decoded() else { return nil }
        return rejection.registration >= registration.stamp ? rejection.reason : nil
    }

    private func signOutDrafts(_ ids: [String], of user: UserID) -> [Draft] {
        ids.compactMap { id in
            records[directory: RecordKey(.device, user.scope, id)].map {
                records.draft(RecordKey(.deviceSignOut, user.scope, id), after: $0)
            }
        }
    }

    private func checkQuota(of user: UserID, adding id: String) throws(Problem) {
        guard
            records.node.replica.registers.count(of: .device, ownedBy: user.scope, in: .directory) >= Self.perUserLimit,
            signedIn(id, of: user) == nil, all(of: user).count >= Self.perUserLimit
        else { return }
        throw .quota("devices", limit: Self.perUserLimit)
    }

    private static func holderKey(_ id: String) -> RecordKey { RecordKey(.deviceHolder, .cluster, id) }
}
