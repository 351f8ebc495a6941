import TocsinCollections
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Where users' pushes go. A token belongs to the device, of whichever user, that registered it last.
@CoreActor
package final class Devices {
    /// Throws when a platform's token is malformed, or points where pushes may not go. Returns the options to store.
    package typealias Admission =
        @CoreActor (Platform, _ token: String, DeviceOptions) async throws(Problem) -> DeviceOptions

    static let perUserLimit = 20_000
    static let tokenByteLimit = 4096
    /// Enabled devices that are remembered.
    static let cacheLimit = 400_000

    /// Told of each user whose enabled devices may have changed.
    package let changes = Observers<UserID>()

    private let records: Records
    private let users: Users
    private let tokens: Tokens
    private let admit: Admission
    /// Each user's enabled devices, by id.
    private var enabledByUser = BoundedCache<UserID, [String: Registration]>(limit: cacheLimit) { $0.count + 1 }

    package init(records: Records, users: Users, tokens: Tokens, admit: @escaping Admission) {
        self.records = records
        self.users = users
        self.tokens = tokens
        self.admit = admit
        records.observe(Kinds.tokenHolder) { commit in
            // The user who has lost the token must hear of it too.
            for case let holder? in [commit.formerValue, commit.row?.value] {
                self.deviceChanged(holder.device, of: holder.user)
            }
        }
        records.observe(Kinds.device) { self.deviceChanged($0.name, of: $0.owner) }
        records.observe(Kinds.deviceSignOut) { self.deviceChanged($0.name, of: $0.owner) }
        records.observe(Kinds.deviceRejection) { self.deviceChanged($0.name, of: $0.owner) }
        records.observe(Tokens.revokingKinds + [Kinds.user, Kinds.token]) { scope in
            self.enabledByUser.remove(UserID(scope))
            self.changes.tell(UserID(scope))
        }
    }

    /// The devices on which a user is signed in, sorted by id.
    package func all(of account: AccountAccess) -> [Device] {
        allSignedIn(of: account.user).map { $0.device(disabledReason: rejection(of: $0)) }
    }

    /// A device on which the user is signed in, whether or not it is enabled.
    package func find(_ id: String, of account: AccountAccess) throws(Problem) -> Registration {
        guard let registration = signedIn(id, of: account.user) else {
            throw .notFound("device", id, cure: "Register it again.")
        }
        return registration
    }

    /// Nil unless pushes are to go to the device.
    package func enabled(_ id: String, of user: UserID) -> Registration? {
        if let known = enabledByUser[user] { return known[id] }
        return readEnabled(id, of: user)
    }

    /// In no particular order.
    package func allEnabled(of user: UserID) -> some Collection<Registration> {
        if let known = enabledByUser[user] { return known.values }
        var found: [String: Registration] = [:]
        for device in allSignedIn(of: user) where rejection(of: device) == nil { found[device.id] = device }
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
    ) async throws(Problem) -> Device {
        try caller.require(.account)
        guard (1...Self.tokenByteLimit).contains(token.utf8.count) else {
            throw .invalid("token", "A device's token must have from 1 to \(Self.tokenByteLimit) bytes.")
        }
        try options.check(for: platform)
        let token = Registration.canonical(token, for: platform)
        let options = try await admit(platform, token, options)
        let user = caller.user
        let tokenID = Registration.tokenID(platform, token: token)
        let id = deviceID(forToken: tokenID, knownID: knownID, of: user)
        try checkQuota(of: user, adding: id)

        let key = Kinds.device.key(user, id)
        let holderKey = Kinds.tokenHolder.key(tokenID)
        let earlier = records[[key.address, holderKey.address, Kinds.deviceSignOut.key(user, id).address]]
        let stamp = records.nextStamp(above: earlier.versions.max()?.stamp)
        let stored = StoredDevice(
            platform: platform, token: token, secret: earlier[key]?.value.secret ?? SecureRandom.bytes(24),
            since: enabled(id, of: user)?.since ?? stamp, options: options, credential: caller.credential)
        try await records.write(
            [key.write(stored, at: stamp), holderKey.write(TokenHolder(user: user, device: id), at: stamp)],
            by: caller.author, copies: copies)
        var device = Registration(stored, id: id, user: user, stamp: stamp).device(disabledReason: nil)
        if platform == .webhook { device.secret = "whsec_" + Base64.encode(stored.secret) }
        return device
    }

    package func signOut(_ id: String, of account: AccountAccess, copies: CopyCount) async throws(Problem) {
        guard records.has(Kinds.device.key(account.user, id)) else { throw .notFound("device", id) }
        try await records.write([signOutWrite(id, of: account.user)], by: account.author, copies: copies)
    }

    /// Signs out whichever of the user's devices have this token. An unknown token is no error.
    package func signOut(token: String, of account: AccountAccess, copies: CopyCount) async throws(Problem) {
        let user = account.user
        let tokenIDs = Platform.allCases.map { Registration.tokenID($0, token: Registration.canonical(token, for: $0)) }
        let held = tokenIDs.compactMap(holder).filter { $0.user == user }.map(\.device)
        // This node may not have heard of the registration yet, and a sign-out must not be lost for that.
        let ids = (held.isEmpty ? tokenIDs : held).filter { id in
            guard let device = signedIn(id, of: user) else { return true }
            return tokenIDs.contains(device.tokenID)
        }
        try await records.write(ids.map { signOutWrite($0, of: user) }, by: account.author, copies: copies)
    }

    /// Disables a device that its provider no longer knows, unless it has been registered again since the push began or
    /// since the provider's own time. Returns whether it did.
    package func reject(_ device: Registration, reason: String, since time: UnixMilliseconds?) async -> Bool {
        guard enabled(device.id, of: device.user)?.stamp == device.stamp, device.stamp.time <= time ?? .max else {
            return false
        }
        // It takes the stamp of the registration that it judges, so a later registration is always above it.
        let rejection = Kinds.deviceRejection.key(device.user, device.id)
            .write(Rejection(of: device.stamp, reason: reason), at: device.stamp)
        return (try? await records.write([rejection], by: .system)) != nil
    }

    /// Whether a device gets no pushes until it is registered again, whether or not its user is enabled.
    func hasEnded(_ row: Row<UserID, String, StoredDevice>) -> Bool {
        let device = Registration(row.value, id: row.name, user: row.owner, stamp: row.stamp)
        return tokens.sweeps.isGone(row) || isSignedOut(device) || rejection(of: device) != nil
    }

    /// Whether the device that is named as a token's holder still exists, and has that token.
    func isInUse(_ holder: TokenHolder, ofToken id: String) -> Bool {
        guard let device = records[Kinds.device.key(holder.user, holder.device)]?.value else { return false }
        return Registration.tokenID(device.platform, token: device.token) == id
    }

    private func holder(ofToken id: String) -> TokenHolder? { records[Kinds.tokenHolder.key(id)]?.value }

    private func deviceChanged(_ id: String, of user: UserID) {
        if enabledByUser[user] != nil {
            let device = readEnabled(id, of: user)
            enabledByUser.update(user) { $0[id] = device }
        }
        changes.tell(user)
    }

    private func readEnabled(_ id: String, of user: UserID) -> Registration? {
        guard let device = signedIn(id, of: user), rejection(of: device) == nil else { return nil }
        return device
    }

    private func allSignedIn(of user: UserID) -> [Registration] {
        records.rows(Kinds.device, of: user).compactMap(signedIn)
    }

    private func signedIn(_ id: String, of user: UserID) -> Registration? {
        records[Kinds.device.key(user, id)].flatMap(signedIn)
    }

    private func signedIn(_ row: Row<UserID, String, StoredDevice>) -> Registration? {
        var device = Registration(row.value, id: row.name, user: row.owner, stamp: row.stamp)
        guard users.isEnabled(device.user), !tokens.sweeps.isGone(row), !isSignedOut(device) else { return nil }
        device.since = max(device.since, users.enabledSwitch(of: device.user).since)
        return device
    }

    private func isSignedOut(_ device: Registration) -> Bool {
        let signedOutAt = records.stamp(of: Kinds.deviceSignOut.key(device.user, device.id))
        return holder(ofToken: device.tokenID) != TokenHolder(user: device.user, device: device.id)
            || signedOutAt ?? .zero >= device.stamp || tokens.hasEnded(device.credential, of: device.user)
    }

    private func rejection(of device: Registration) -> String? {
        guard let rejection = records[Kinds.deviceRejection.key(device.user, device.id)]?.value else { return nil }
        return rejection.registration >= device.stamp ? rejection.reason : nil
    }

    private func signOutWrite(_ id: String, of user: UserID) -> RecordWrite {
        let stamp = records.nextStamp(above: records.stamp(of: Kinds.device.key(user, id)))
        return Kinds.deviceSignOut.key(user, id).write((), at: stamp)
    }

    /// A new device is named after its first token, so that two nodes which register it at once make the same one.
    private func deviceID(forToken tokenID: String, knownID: String?, of user: UserID) -> String {
        if let knownID, signedIn(knownID, of: user) != nil { return knownID }
        if let holder = holder(ofToken: tokenID), holder.user == user { return holder.device }
        // An id that this node does not know may be one that has yet to reach it.
        guard let knownID, knownID.utf8.count == tokenID.utf8.count, knownID.isRecordName,
            knownID.allSatisfy({ $0.isLetter || $0.isNumber })
        else { return tokenID }
        return knownID
    }

    private func checkQuota(of user: UserID, adding id: String) throws(Problem) {
        guard records.count(Kinds.device, of: user) >= Self.perUserLimit, signedIn(id, of: user) == nil,
            allSignedIn(of: user).count >= Self.perUserLimit
        else { return }
        throw .quota("devices", limit: Self.perUserLimit)
    }
}
