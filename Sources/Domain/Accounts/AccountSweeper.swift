import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Gives an expiry to the records of tokens and devices that have ended, which every node would otherwise keep for ever.
/// The user's `Sweep` is written first, and keeps them ended once they are gone.
@CoreActor
package final class AccountSweeper {
    static let firstDelay = Duration.seconds(3600)
    static let interval = Duration.seconds(86400)
    /// A younger record is left alone, since the records that it needs may still be on their way.
    static let settlingTime = Duration.seconds(86400)
    /// How long an ended token or device stays. A device that its provider has rejected is listed for so long.
    static let lifetime = Duration.seconds(30 * 86400)
    static let writeRecordLimit = 500
    /// A sweep takes this many users or tokens at a time, and pauses between. So it takes about a twentieth of a core.
    static let stepLimit = 25
    static let stepPause = Duration.milliseconds(50)

    /// What the user's shard has about each device.
    private static let presenceKinds: [any AnyKind] = [Kinds.receipt, Kinds.liveStream, Kinds.wakes, Kinds.missedWake]

    private let records: Records
    private let tokens: Tokens
    private let devices: Devices

    package init(records: Records, tokens: Tokens, devices: Devices) {
        self.records = records
        self.tokens = tokens
        self.devices = devices
    }

    package func start() {
        CoreActor.spawn { [self] in
            await records.sleep(for: Self.firstDelay)
            while true {
                await sweepAll()
                await records.sleep(for: Self.interval)
            }
        }
    }

    /// Every node empties its own cache, and one writes. What fails is tried again the next time.
    func sweepAll() async {
        records.removeExpired()
        var lastUser: UserID?
        while isWriter {
            let users = records.userIDs(after: lastUser, limit: Self.stepLimit)
            for user in users {
                await CoreActor.spawn {}.value
                if mayWrite { try? await sweep(user) }
            }
            guard users.count == Self.stepLimit else { break }
            lastUser = users.last
            await records.sleep(for: Self.stepPause)
        }

        for team in records.rows(Kinds.team, withTerm: Lookups.everyTeam).map(\.owner) where mayWrite {
            try? await sweep(team.owner)
        }
        var lastToken = ""
        while isWriter {
            let ids = records.names(of: Kinds.tokenHolder, after: lastToken, limit: Self.stepLimit)
            if mayWrite { try? await sweepHolders(ofTokens: ids) }
            guard ids.count == Self.stepLimit, let last = ids.last else { break }
            lastToken = last
            await records.sleep(for: Self.stepPause)
        }
    }

    private func sweepHolders(ofTokens ids: [String]) async throws(Problem) {
        let expiry = records.time + Self.lifetime.milliseconds
        let unused = try records.requireSoundReads {
            ids.compactMap { records[Kinds.tokenHolder.key($0)] }
                .filter { isDue($0) && !devices.isInUse($0.value, ofToken: $0.name) }
        }
        try await write(unused.map { Kinds.tokenHolder.expiring($0, at: expiry) })
    }

    private var isWriter: Bool { records.members.min() == records.nodeName }

    /// A member that is down may have records which say that a token or a device is in use.
    private var mayWrite: Bool { records.isReady && isWriter && records.areAllMembersUp }

    private func sweep(_ user: UserID) async throws(Problem) {
        // The heads come first, so that the rows include all that they cover.
        let heads = try await records.heads(of: .directory)
        let failureCount = records.readFailureCount
        let tokenRows = records.rows(Kinds.token, of: user)
        let deviceRows = records.rows(Kinds.device, of: user)
        let endedDevices = await deviceRows.compactMapYielding { isDue($0) && devices.hasEnded($0) ? $0 : nil }
        let endedIDs = Set(endedDevices.map(\.name))
        let keptDevices = deviceRows.filter { $0.expiry == nil && !endedIDs.contains($0.name) }
        // A device goes on when the token that registered it expires, and needs that token's record.
        let credentials = Set(deviceRows.map(\.value.credential))
        let settled = records.expiryTime - Self.settlingTime.milliseconds
        let endedTokens = await tokenRows.compactMapYielding { row in
            let isUnused = row.value.expiresAt ?? .max < settled && !credentials.contains(.token(id: row.name))
            return isDue(row) && (isUnused || tokens.hasEnded(.token(id: row.name), of: user)) ? row : nil
        }
        let expiry = records.time + Self.lifetime.milliseconds
        var all = records.rows(Kinds.deviceSignOut, of: user).filter {
            isDue($0) && isSpent($0, endedDevices: endedIDs)
        }
        .map { Kinds.deviceSignOut.expiring($0, at: expiry) }
        all += endedTokens.flatMap { writes(ending: $0, at: self.expiry(of: $0, notAfter: expiry)) }
        all += endedDevices.flatMap { writes(ending: $0, at: self.expiry(of: $0, notAfter: expiry)) }
        guard !all.isEmpty else { return }

        // An id whose record this node lacks stays as the last sweep had it.
        let earlier = tokens.sweeps[user]
        let kept = (earlier?.kept ?? []).subtracting(tokenRows.map(\.name) + deviceRows.map(\.name))
            .union(keptDevices.filter { !tokens.sweeps.isGone($0) }.map(\.name))
            .union(tokenRows.filter { $0.expiry == nil && !tokens.sweeps.isGone($0) }.map(\.name))
            .subtracting(endedTokens.map(\.name))
        // A row that the disk failed to give would make its token or device look ended.
        guard records.readFailureCount == failureCount else { return }
        let sweep = Sweep(heads: heads.union(earlier?.heads ?? Heads()), kept: kept)
        try await records.write([Kinds.sweep.key(user).write(sweep, at: records.nextStamp())], by: .system)

        try await write(all)
        try await expirePresence(of: endedIDs, of: user, at: expiry)
    }

    /// A row that was brought back expires at once, since the record that ended it is gone.
    private func expiry(of row: Row<UserID, String, some Any>, notAfter latest: UnixMilliseconds) -> UnixMilliseconds {
        tokens.sweeps.isGone(row) ? records.expiryTime : latest
    }

    private func isDue(_ row: Row<some Any, some Any, some Any>) -> Bool {
        row.expiry == nil && row.stamp.time < records.expiryTime - Self.settlingTime.milliseconds
    }

    /// Whether a sign-out has nothing left to end: its device is being swept, is absent, or has been registered again.
    private func isSpent(_ signOut: Row<UserID, String, Void>, endedDevices: Set<String>) -> Bool {
        let registered = records.stamp(of: Kinds.device.key(signOut.owner, signOut.name))
        return endedDevices.contains(signOut.name) || registered ?? Stamp(rawValue: .max) > signOut.stamp.successor
    }

    private func writes(ending token: Row<UserID, String, StoredToken>, at expiry: UnixMilliseconds) -> [RecordWrite] {
        let revocation = records[Kinds.tokenRevocation.key(token.owner, token.name)]
        return [
            revocation.map { Kinds.tokenRevocation.expiring($0, at: expiry) }, Kinds.token.expiring(token, at: expiry),
        ]
        .compactMap(\.self)
    }

    private func writes(ending device: Row<UserID, String, StoredDevice>, at expiry: UnixMilliseconds) -> [RecordWrite]
    {
        let write = Kinds.device.expiring(device, at: expiry)
        let key = Kinds.deviceRejection.key(device.owner, device.name)
        guard let earlier = records[key] else { return [write] }
        // A rejection names the stamp of the registration that it judges, which is about to rise.
        let isCurrent = earlier.value.registration >= device.stamp
        let rejection = isCurrent ? Rejection(of: write.stamp, reason: earlier.value.reason) : earlier.value
        return [key.write(rejection, at: earlier.stamp.successor, expiry: expiry), write]
    }

    private func expirePresence(of ids: Set<String>, of user: UserID, at expiry: UnixMilliseconds) async throws(Problem)
    {
        guard !ids.isEmpty else { return }
        let found = try await records.list(Self.presenceKinds, in: [user.scope], of: user.scope.shard).found
        func writes<Name, Value>(_ kind: Kind<UserID, Name, Value>) -> [RecordWrite] {
            // Each name begins with the device's id.
            found.rows(kind).filter { ids.contains(String($0.name.recordName.prefix { $0 != "." })) }
                .map { kind.expiring($0, at: expiry) }
        }
        let all = writes(Kinds.receipt) + writes(Kinds.liveStream) + writes(Kinds.wakes) + writes(Kinds.missedWake)
        for start in stride(from: 0, to: all.count, by: Self.writeRecordLimit) {
            try await records.write(Array(all[start...].prefix(Self.writeRecordLimit)), by: .system)
        }
    }

    /// Leaves out the writes whose records have changed since they were read.
    private func write(_ writes: [RecordWrite]) async throws(Problem) {
        for start in stride(from: 0, to: writes.count, by: Self.writeRecordLimit) {
            try await records.write(
                writes[start...].prefix(Self.writeRecordLimit).filter(records.isSuccessor), by: .system)
        }
    }
}

extension Kind {
    /// The same row with an expiry. It is stamped just above the row, so any later write wins over it.
    fileprivate func expiring(_ row: Row<Owner, Name, Value>, at expiry: UnixMilliseconds) -> RecordWrite {
        key(row.owner, row.name).write(row.value, at: row.stamp.successor, expiry: expiry)
    }
}
