import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// How many messages users have not read, for badges: their topics' messages less their read marks.
///
/// A tally of a shard that this node holds is read from the store once, and then kept up from the records that are
/// committed. Any other is fetched in the background, so that no push waits for a peer.
@CoreActor
package final class UnreadCounts {
    /// After this long a tally is read again, since expiry lowers it without a record.
    static let lifetime = Duration.seconds(60)
    static let remoteLifetime = Duration.seconds(5)
    /// Read marks in topics that a user lost before this many others are counted until they expire.
    static let formerTopicLimit = 16
    /// Tallies that are remembered. The memory is emptied when it is full.
    static let cacheLimit = 200_000

    private let records: Records
    private let sharing: Sharing
    /// How many records of a key's kind there are in its scope's extent.
    private var tallies: [RecordKey: (value: Int, expiry: Duration)] = [:]
    private var reads: [RecordKey: Task<Void, Never>] = [:]

    init(records: Records, sharing: Sharing) {
        self.records = records
        self.sharing = sharing
    }

    /// Nil when it is not known.
    package func count(for user: UserID) async -> Int? {
        let standing = sharing.standing(of: user)
        let added =
            ([user.scope] + standing.memberships.keys.map(\.scope)).map { RecordKey(.message, $0) }
            + standing.formerScopes.suffix(Self.formerTopicLimit).map { RecordKey(.readMark, $0) }
        var (total, isKnown) = (0, true)
        for (key, sign) in added.map({ ($0, 1) }) + [(RecordKey(.readMark, user.scope), -1)] {
            if let value = await tally(of: key) { total += sign * value } else { isKnown = false }
        }
        return isKnown ? max(0, total) : nil
    }

    func shardChanged(by committed: [StoredRecord]) {
        guard !tallies.isEmpty else { return }
        for stored in committed where stored.rivals.isEmpty {
            let key = stored.record.key
            for scope in [key.scope, key.scope.owner] {
                if key.kind == .deletion {
                    for kind in [RecordKind.message, .readMark] { tallies[RecordKey(kind, scope)] = nil }
                } else {
                    tallies[RecordKey(key.kind, scope)]?.value += 1
                }
            }
        }
    }

    private func tally(of key: RecordKey) async -> Int? {
        let isHeld = records.node.replica.holding(of: key.scope.shard).isCurrent
        if tallies[key].map({ SystemClock.monotonic > $0.expiry }) ?? true {
            reads[key] = reads[key] ?? Task { await read(key, for: isHeld ? Self.lifetime : Self.remoteLifetime) }
            if isHeld { await reads[key]?.value }
        }
        // A peer's tally is one refresh behind, which after a long silence may be anything.
        return tallies[key].flatMap { SystemClock.monotonic < $0.expiry + Self.lifetime ? $0.value : nil }
    }

    private func read(_ key: RecordKey, for lifetime: Duration) async {
        let found = try? await records.call(CountCall(key.kind, ownedBy: key.scope))
        if tallies.count >= Self.cacheLimit { tallies = [:] }
        tallies[key] = found.map { ($0.count, SystemClock.monotonic + lifetime) }
        reads[key] = nil
    }
}
