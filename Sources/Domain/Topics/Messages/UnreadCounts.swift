import TocsinCollections
import TocsinEventLoop
import TocsinRecords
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
    /// Tallies that are remembered.
    static let cacheLimit = 200_000

    /// What is counted, in the whole extent of a scope.
    private enum Tally: Hashable {
        case messages(Scope)
        case marks(Scope)
    }

    private let records: Records
    private let sharing: Sharing
    private var tallies = BoundedCache<Tally, (value: Int, expiry: Duration)>(limit: cacheLimit)
    private let reads = SharedTasks<Tally, Void>()

    package init(records: Records, sharing: Sharing) {
        self.records = records
        self.sharing = sharing
        records.observe(Kinds.message) { if $0.isFirst { self.addOne(to: Tally.messages, in: $0.owner.scope) } }
        records.observe(Kinds.readMark) { if $0.isFirst { self.addOne(to: Tally.marks, in: $0.owner.scope) } }
        records.observe(Kinds.deletion) { commit in
            for scope in [commit.owner, commit.owner.owner] {
                self.tallies.remove(.messages(scope))
                self.tallies.remove(.marks(scope))
            }
        }
    }

    /// Nil when it is not known.
    package func count(for user: UserID) async -> Int? {
        let topics = sharing.topics(of: user)
        // The user's marks include those in former topics, whose messages no longer count.
        let added =
            ([user.scope] + topics.memberships.keys.map(\.scope)).map(Tally.messages)
            + topics.formerMarks.suffix(Self.formerTopicLimit).map { Tally.marks($0.scope) }
        var values: [Int?] = []
        for tally in added { values.append(await value(of: tally)) }
        guard let read = await value(of: .marks(user.scope)), !values.contains(nil) else { return nil }
        return max(0, values.compactMap(\.self).reduce(0, +) - read)
    }

    private func addOne(to tally: (Scope) -> Tally, in scope: Scope) {
        guard !tallies.isEmpty else { return }
        tallies.update(tally(scope)) { $0.value += 1 }
        tallies.update(tally(scope.owner)) { $0.value += 1 }
    }

    private func value(of tally: Tally) async -> Int? {
        let (kind, scope): (any AnyKind, Scope) =
            switch tally {
            case .messages(let scope): (Kinds.message, scope)
            case .marks(let scope): (Kinds.readMark, scope)
            }
        if tallies[tally]?.expiry ?? .zero <= records.uptime {
            let isHeld = records.isCurrent(for: scope)
            let read = reads.start(tally) { [self] in
                let count = try? await records.readCount(kind, in: scope)
                tallies[tally] = count.map { ($0, records.uptime + (isHeld ? Self.lifetime : Self.remoteLifetime)) }
            }
            if isHeld { _ = await read.value }
        }
        // A peer's tally is one refresh behind, which after a long silence may be anything.
        guard let known = tallies[tally], records.uptime < known.expiry + Self.lifetime else { return nil }
        return known.value
    }
}
