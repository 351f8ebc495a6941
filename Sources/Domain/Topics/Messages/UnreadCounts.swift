import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// How many messages users have not read, for badges: their topics' messages less their read marks. In a topic that
/// has read ranges, only what is stamped after the last range counts.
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

    /// What is counted, in the whole extent of a scope, and up to which stamp.
    private enum Tally: Hashable {
        case messages(Scope, through: Stamp? = nil)
        case marks(Scope, through: Stamp? = nil)
    }

    private struct Counted {
        var value: Int
        let expiry: Duration
        /// With the tally of all of a user's marks: where the last read range of each topic ends.
        let rangeEnds: [MarkScope: Stamp]
    }

    private let records: Records
    private let sharing: Sharing
    private var tallies = BoundedCache<Tally, Counted>(limit: cacheLimit) { 1 + $0.rangeEnds.count }
    private let reads = SharedTasks<Tally, Void>()

    package init(records: Records, sharing: Sharing) {
        self.records = records
        self.sharing = sharing
        records.observe(Kinds.message) { if $0.isFirst { self.addOne(in: $0.owner.scope) { .messages($0) } } }
        records.observe(Kinds.readMark) { if $0.isFirst { self.addOne(in: $0.owner.scope) { .marks($0) } } }
        records.observe(Kinds.readRange) { self.tallies.remove(.marks($0.owner.scope.owner)) }
        records.observe(Kinds.deletion) { commit in
            for scope in [commit.owner, commit.owner.owner] {
                self.tallies.remove(.messages(scope))
                self.tallies.remove(.marks(scope))
            }
        }
    }

    /// Nil when it is not known.
    package func count(for user: UserID) async -> Int? {
        await refresh(.marks(user.scope))
        // All the tallies are asked for, also after one that is not known, so that they are there the next time.
        for term in terms(for: user, rangeEnds: tallies[.marks(user.scope)]?.rangeEnds ?? [:]) {
            await refresh(term.tally)
        }
        // A peer's tally is one refresh behind, which after a long silence may be anything.
        return count(for: user, fromTalliesValidAt: records.uptime - Self.lifetime)
    }

    /// The count, unless a tally has to be read for it.
    package func freshCount(for user: UserID) -> Int? { count(for: user, fromTalliesValidAt: records.uptime) }

    private func count(for user: UserID, fromTalliesValidAt time: Duration) -> Int? {
        guard let marks = tallies[.marks(user.scope)], time < marks.expiry else { return nil }
        var sum = -marks.value
        for term in terms(for: user, rangeEnds: marks.rangeEnds) {
            guard let counted = tallies[term.tally], time < counted.expiry else { return nil }
            sum += term.isAdded ? counted.value : -counted.value
        }
        return max(0, sum)
    }

    /// The tallies that make up a user's count, besides that of all their marks.
    private func terms(for user: UserID, rangeEnds: [MarkScope: Stamp]) -> [(tally: Tally, isAdded: Bool)] {
        let topics = sharing.topics(of: user)
        var terms = [(tally: Tally.messages(user.scope), isAdded: true)]
        for topic in topics.memberships.keys where topic.owner != user { terms.append((.messages(topic.scope), true)) }
        // A topic that the user has given away is still in their scope, whether or not they can see it.
        for topic in topics.given where topics.memberships[topic] == nil {
            terms.append((.messages(topic.scope), false))
        }
        // The user's marks include those in former topics, whose messages no longer count.
        for marks in topics.formerMarks.suffix(Self.formerTopicLimit) { terms.append((.marks(marks.scope), true)) }
        for (scope, end) in rangeEnds {
            let own = TopicID(scope.scope)
            guard let topic = own.isWellFormed ? own : topics.memberships.first(where: { $1.marks == scope })?.key,
                topics.role(in: topic) != nil
            else { continue }
            terms.append((.messages(topic.scope, through: end), false))
            terms.append((.marks(scope.scope, through: end), true))
        }
        return terms
    }

    private func addOne(in scope: Scope, to tally: (Scope) -> Tally) {
        guard !tallies.isEmpty else { return }
        tallies.update(tally(scope)) { $0.value += 1 }
        tallies.update(tally(scope.owner)) { $0.value += 1 }
    }

    /// Reads a tally that is missing or has expired. It waits for this node's store, and not for a peer.
    private func refresh(_ tally: Tally) async {
        guard tallies[tally]?.expiry ?? .zero <= records.uptime else { return }
        let (kind, scope, end): (any AnyKind, Scope, Stamp?) =
            switch tally {
            case .messages(let scope, let end): (Kinds.message, scope, end)
            case .marks(let scope, let end): (Kinds.readMark, scope, end)
            }
        let isHeld = records.isCurrent(for: scope)
        let read = reads.start(tally) { [self] in
            let ends = tally == .marks(scope.owner) ? try? await rangeEnds(of: scope) : [:]
            guard let ends, let count = try? await records.readCount(kind, in: scope, through: end) else {
                tallies[tally] = nil
                return
            }
            let lifetime = isHeld ? Self.lifetime : Self.remoteLifetime
            tallies[tally] = Counted(value: count, expiry: records.uptime + lifetime, rangeEnds: ends)
        }
        if isHeld { _ = await read.value }
    }

    private func rangeEnds(of user: Scope) async throws(Problem) -> [MarkScope: Stamp] {
        var ends: [MarkScope: Stamp] = [:]
        for row in try await records.list([Kinds.readThrough], in: [user], of: user.shard).found.rows(Kinds.readThrough)
        {
            ends[row.owner] = row.value.lastRangeStamp
        }
        return ends
    }
}
