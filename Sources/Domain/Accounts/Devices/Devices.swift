import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Where users' pushes go. A token belongs to the device, of whichever user, that registered it last.
@CoreActor
package final class Devices {
    static let perUserLimit = 20_000
    static let tokenByteLimit = 4096

    /// Throws when a platform's token is malformed, or points where pushes may not go. Returns the options to store.
    package var admit: @CoreActor (Platform, _ token: String, DeviceOptions) async throws(Problem) -> DeviceOptions = {
        $2
    }

    private let records: Records
    private let users: Users
    private let tokens: Tokens

    /// By token id. Kept here so that a move can be made known to the user who lost the token.
    private var holders: [String: TokenHolder] = [:]
    /// By device id, for the users that have been asked about.
    private var enabledByUser: [UserID: [String: Registration]] = [:]

    init(records: Records, users: Users, tokens: Tokens) {
        self.records = records
        self.users = users
        self.tokens = tokens

        for record in records.node.replica.registers.records(.deviceHolder, of: .directory) {
            holders[record.key.name] = record.decoded()
        }
    }

    /// The devices on which a user is signed in, sorted by id.
    package func all(of user: UserID) -> [Device] {
        records.directory(.device, of: user).compactMap { signedIn($0.key.name, of: user) }.map {
            $0.device(disabledReason: rejection(of: $0))
        }
    }

    /// A device on which the user is signed in, whether or not it is enabled.
    package func find(_ id: String, of user: UserID) throws(Problem) -> Registration {
        guard let registration = signedIn(id, of: user) else {
            throw .notFound("device", id, cure: "Register it again.")
        }
        return registration
    }

    /// Nil unless pushes are to go to the device.
    package func enabled(_ id: String, of user: UserID) -> Registration? {
        if let known = enabledByUser[user] { return known[id] }
        return derive(id, of: user)
    }

    /// In no particular order.
    package func allEnabled(of user: UserID) -> some Collection<Registration> {
        if let known = enabledByUser[user] { return known.values }
        var found: [String: Registration] = [:]
        for record in records.directory(.device, of: user) {
            found[record.key.name] = derive(record.key.name, of: user)
        }
        enabledByUser[user] = found
        return found.values
    }

    /// Safe to repeat, and always ends with one enabled device that has the token.
    ///
    /// `knownID` is the id from an earlier registration. With it, a device whose token has changed stays the same
    /// device, and keeps the pushes that are on their way to it.
    package func register(
        _ platform: Platform, token: String, options: DeviceOptions, knownID: String?, for caller: Caller,
        copies: CopyCount
    )
        async throws(Problem) -> Device
    {
        guard (1...Self.tokenByteLimit).contains(token.utf8.count) else {
            throw .invalid("token", "A device's token must have from 1 to \(Self.tokenByteLimit) bytes.")
        }
        try options.check(for: platform)
        let token = Registration.canonical(token, for: platform)
        let options = try await admit(platform, token, options)
        let (user, tokenID) = (caller.user, Registration.tokenID(platform, token: token))
        let id = deviceID(forToken: tokenID, knownID: knownID, of: user)
        try checkQuota(of: user, adding: id)
        let keys = [
            RecordKey(.device, user.scope, id), RecordKey(.deviceSignOut, user.scope, id), Self.holderKey(tokenID),
        ]
        let stamp = records.node.nextStamp(above: keys.compactMap { records[directory: $0]?.stamp }.max())
        let registration = Registration(
            id: id, user: user, platform: platform, token: token,
            secret: records[directory: keys[0]].flatMap(Registration.init)?.secret ?? SecureRandom.bytes(24),
            since: enabled(id, of: user)?.since ?? stamp, options: options, credential: caller.credential, stamp: stamp)
        let holding = Draft(
            key: Self.holderKey(tokenID), stamp: stamp, value: TokenHolder(user: user, device: id).wireBytes)
        try await records.write([registration.draft, holding], to: .directory, copies: copies)
        var device = registration.device(disabledReason: nil)
        if platform == .webhook { device.secret = "whsec_" + Base64.encode(registration.secret) }
        return device
    }

    package func signOut(_ id: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        guard records[directory: RecordKey(.device, user.scope, id)] != nil else { throw .notFound("device", id) }
        try await records.write([signOutDraft(id, of: user)], to: .directory, copies: copies)
    }

    /// Signs out whichever of the user's devices have this token. An unknown token is no error.
    package func signOut(token: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        let tokenIDs = Platform.allCases.map { Registration.tokenID($0, token: Registration.canonical(token, for: $0)) }
        let held = tokenIDs.compactMap { holders[$0] }.filter { $0.user == user }.map(\.device)
        // This node may not have heard of the registration yet, and a sign-out must not be lost for that.
        let ids = (held.isEmpty ? tokenIDs : held).filter {
            signedIn($0, of: user).map { tokenIDs.contains($0.tokenID) } ?? true
        }
        guard !ids.isEmpty else { return }
        try await records.write(ids.map { signOutDraft($0, of: user) }, to: .directory, copies: copies)
    }

    /// Disables a device that its provider no longer knows, unless it has been registered again since the push began or
    /// since the provider's own time. Returns whether it did.
    package func reject(_ registration: Registration, reason: String, since time: UnixMilliseconds?) async -> Bool {
        guard enabled(registration.id, of: registration.user)?.stamp == registration.stamp,
            registration.stamp.time <= time ?? .max
        else { return false }
        let key = RecordKey(.deviceRejection, registration.user.scope, registration.id)
        // It takes the stamp of the registration that it judges, so a later registration is always above it.
        let draft = Draft(
            key: key, stamp: registration.stamp, value: Rejection(of: registration.stamp, reason: reason).wireBytes)
        return (try? await records.write([draft], to: .directory, copies: CopyCount(minimum: 1))) != nil
    }

    /// Returns the users whose enabled devices the record may have changed.
    func directoryChanged(by record: Record) -> [UserID] {
        if record.key.kind == .deviceHolder {
            let holder: TokenHolder? = records[directory: record.key]?.decoded()
            let affected = [holders[record.key.name], holder].compactMap(\.self)
            holders[record.key.name] = holder
            for holder in affected { deriveAgain(holder.device, of: holder.user) }
            return affected.map(\.user)
        }
        guard record.key.scope != .cluster else { return [] }
        let user = UserID(owning: record.key.scope)
        if [.device, .deviceSignOut, .deviceRejection].contains(record.key.kind) {
            deriveAgain(record.key.name, of: user)
        } else {
            enabledByUser[user] = nil
        }
        return [user]
    }

    private func derive(_ id: String, of user: UserID) -> Registration? {
        signedIn(id, of: user).flatMap { rejection(of: $0) == nil ? $0 : nil }
    }

    private func deriveAgain(_ id: String, of user: UserID) {
        guard enabledByUser[user] != nil else { return }
        let registration = derive(id, of: user)
        enabledByUser[user]?[id] = registration
    }

    private func signedIn(_ id: String, of user: UserID) -> Registration? {
        guard var registration = records[directory: RecordKey(.device, user.scope, id)].flatMap(Registration.init),
            holders[registration.tokenID] == TokenHolder(user: user, device: id),
            records[directory: RecordKey(.deviceSignOut, user.scope, id)].map({ $0.stamp < registration.stamp })
                ?? true,
            tokens.isUnrevoked(registration.credential, of: user)
        else { return nil }
        registration.since = max(registration.since, users.standing(of: user).since)
        return registration
    }

    private func rejection(of registration: Registration) -> String? {
        let key = RecordKey(.deviceRejection, registration.user.scope, registration.id)
        guard let rejection: Rejection = records[directory: key]?.decoded() else { return nil }
        return rejection.registration >= registration.stamp ? rejection.reason : nil
    }

    private func signOutDraft(_ id: String, of user: UserID) -> Draft {
        records.draft(
            RecordKey(.deviceSignOut, user.scope, id), after: records[directory: RecordKey(.device, user.scope, id)])
    }

    /// A new device is named after its first token, so that two nodes which register it at once make the same one.
    private func deviceID(forToken tokenID: String, knownID: String?, of user: UserID) -> String {
        if let knownID, signedIn(knownID, of: user) != nil { return knownID }
        if let holder = holders[tokenID], holder.user == user { return holder.device }
        // An id that this node does not know may be one that has yet to reach it.
        guard let knownID, knownID.utf8.count == tokenID.utf8.count, RecordKey.isValid(name: knownID),
            knownID.allSatisfy({ $0.isLetter || $0.isNumber })
        else { return tokenID }
        return knownID
    }

    private func checkQuota(of user: UserID, adding id: String) throws(Problem) {
        guard
            records.node.replica.registers.count(of: .device, ownedBy: user.scope, in: .directory) >= Self.perUserLimit,
            signedIn(id, of: user) == nil, all(of: user).count >= Self.perUserLimit
        else { return }
        throw .quota("devices", limit: Self.perUserLimit)
    }

    private static func holderKey(_ tokenID: String) -> RecordKey { RecordKey(.deviceHolder, .cluster, tokenID) }
}
