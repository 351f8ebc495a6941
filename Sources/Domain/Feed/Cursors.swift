import TocsinAccounts
import TocsinCluster
import TocsinCollections
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Turns positions into cursors and back: a format byte, the two digests, a part for each source, a `CursorHistory`
/// and a tag, in base64url.
///
/// The tag is keyed by a secret of the user's that every node has, so a cursor works anywhere and for nobody else.
@CoreActor
package final class Cursors {
    static let format: UInt8 = 1
    static let tagByteCount = 12
    /// A part that would list more origins than its share of these gets a newer baseline.
    static let originLimit = 16
    static let smallestOriginShare = 4
    /// Baselines that are remembered.
    static let cacheLimit = 1024

    private let records: Records
    private let views: FeedViews
    private var known = BoundedCache<String, Baseline>(limit: cacheLimit)
    private var newest: [Partition: Baseline] = [:]

    package init(records: Records, views: FeedViews) {
        self.records = records
        self.views = views
    }

    package func cursor(for position: FeedPosition, of caller: Caller) async -> String {
        let view = views.view(of: caller)
        let position = position.view == nil ? FeedPosition(startOf: view) : position
        let share = max(Self.smallestOriginShare, Self.originLimit / view.sources.count)
        var writer = ByteWriter()
        writer.write(byte: Self.format)
        writer.write(word: position.view ?? 0)
        writer.write(word: position.membershipDigest)
        for source in view.sources {
            let place = position[source.owner]
            let shard = source.owner.scope.shard
            let baseline = await baseline(for: place.heads.union(place.excused), in: shard, originLimit: share)
            writer.write(CursorPart(place, against: baseline))
        }
        let directory = Heads([view.topics.latest?.dot].compactMap(\.self))
        writer.write(CursorHistory(restore: records.latestRestore, directory: directory))
        writer.write(position.owedMarks != nil)
        position.owedMarks?.write(to: &writer, at: position, of: caller.user)
        return Base64.encodeURL(writer.bytes + Self.tag(of: writer.bytes, key: keys(of: caller.user).first ?? []))
    }

    /// Nil when the cursor is genuine and cannot be followed, so that the client must start again.
    package func position(for cursor: String, of caller: Caller) async throws(Problem) -> FeedPosition? {
        let user = caller.user
        guard let bytes = Base64.decodeURL(cursor), bytes.count > Self.tagByteCount else { throw Self.invalid }
        let signed = Array(bytes.dropLast(Self.tagByteCount))
        let tag = Array(bytes.suffix(Self.tagByteCount))
        guard keys(of: user).contains(where: { constantTimeEqual(tag, Self.tag(of: signed, key: $0)) }) else {
            throw Self.invalid
        }
        let view = views.view(of: caller)
        var reader = ByteReader(signed)
        var position = FeedPosition(startOf: view)
        guard (try? reader.byte()) == Self.format, (try? reader.word()) == view.digest,
            let membershipDigest = try? reader.word()
        else { return nil }
        position.membershipDigest = membershipDigest
        for source in view.sources {
            guard let part = try? CursorPart(from: &reader) else { return nil }
            var known: Baseline?
            if !part.baselineName.isEmpty {
                known = try await baseline(named: part.baselineName, in: source.owner.scope.shard)
                guard known != nil else { return nil }
            }
            guard let place = part.place(against: known) else { return nil }
            position[source.owner] = place
        }
        let history = try? CursorHistory(from: &reader)
        if (try? reader.flag()) == true {
            guard let owed = try? OwedMarks(from: &reader, at: position, of: user) else { return nil }
            position.owedMarks = owed
        }
        let isAbandoned = await isAbandoned(position, history: history, in: view)
        return isAbandoned ? nil : position
    }

    /// Whether the client has seen writes that the cluster no longer has. It would keep their deletions and their
    /// higher versions for ever, and so stay deaf to what was restored.
    ///
    /// A write that no node in reach has is normally on one that is down. After a restore that node is more likely to
    /// come back empty, so a cursor from before it gets no benefit of the doubt.
    private func isAbandoned(_ position: FeedPosition, history: CursorHistory?, in view: FeedView) async -> Bool {
        let isFromBeforeRestore = records.latestRestore.map { $0 > history?.restore ?? .zero } ?? false
        // A cursor of release 1.0 has no history, and cannot tell which memberships are the newer.
        if history == nil, isFromBeforeRestore, ![0, view.topics.digest].contains(position.membershipDigest) {
            return true
        }
        var seen = [Partition.directory: history?.directory ?? Heads()]
        for (owner, heads) in position.heads {
            seen[owner.scope.shard] = heads.union(seen[owner.scope.shard] ?? Heads())
        }
        for (partition, heads) in seen.sorted(by: { $0.key < $1.key }) {
            switch await records.whereabouts(of: heads, in: partition) {
            case .lost: return true
            case .notInReach where isFromBeforeRestore: return true
            case .held, .notInReach, .unknown: continue
            }
        }
        return false
    }

    /// More than one only if the user was made on both sides of a network partition.
    private func keys(of user: UserID) -> [[UInt8]] { records.rows(Kinds.cursorKey, of: user).map(\.value) }

    private static func tag(of signed: [UInt8], key: [UInt8]) -> [UInt8] {
        Array(HMAC.sha256(signed, key: key).prefix(tagByteCount))
    }

    private func baseline(named name: String, in shard: Partition) async throws(Problem) -> Baseline? {
        if let baseline = known[name] { return baseline }
        guard name.isRecordName else { return nil }
        let key = Kinds.baseline.key(WholeShard(shard), name)
        return try await records.readAtAnyReplica(key.address)[key].map { remember($0.value) }
    }

    /// When no baseline can be read or stored, the cursor is merely longer.
    private func baseline(for heads: Heads, in shard: Partition, originLimit: Int) async -> Baseline? {
        guard heads.count > originLimit else { return nil }
        let fits = { (baseline: Baseline?) in baseline.map { $0.excess(of: heads) <= originLimit } ?? false }
        if fits(newest[shard]) { return newest[shard] }
        let stored = try? await records.page(of: Kinds.baseline, of: WholeShard(shard), isDescending: true, limit: 1)
        if let heads = stored?.rows.first?.value { newest[shard] = remember(heads) }
        if fits(newest[shard]) { return newest[shard] }
        guard let current = try? await records.heads(of: shard) else { return newest[shard] }
        let baseline = Baseline(current.union(heads))
        let write = Kinds.baseline.key(WholeShard(shard), baseline.name).write(baseline.heads, at: records.nextStamp())
        if (try? await records.write([write], by: .system)) != nil { newest[shard] = baseline }
        return newest[shard]
    }

    private func remember(_ heads: Heads) -> Baseline {
        let baseline = Baseline(heads)
        known[baseline.name] = baseline
        return baseline
    }

    private static let invalid = Problem.invalid(
        "cursor", "The cursor is damaged, or belongs to another user or cluster. Sync without one to start again.")
}
