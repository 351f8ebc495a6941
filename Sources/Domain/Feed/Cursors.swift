import TocsinAccounts
import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// What one user's cursors take from the directory. A stream keeps it, and so reads nothing to make a cursor.
package struct CursorSigner: Sendable {
    fileprivate let key: [UInt8]
    fileprivate let restore: Stamp?
}

/// Turns positions into cursors and back: a format byte, the two digests, a part for each source, a `CursorHistory`,
/// the marks that are owed, the directory's stamp, a topic that is being joined and a tag, in base64url. A cursor of
/// 1.0.0 has nothing between the parts and the tag.
///
/// The tag is keyed by a secret of the user's that every node has, so a cursor works anywhere and for nobody else.
@CoreActor
package final class Cursors {
    static let format: UInt8 = 1
    static let tagByteCount = 12
    /// A part that would list more origins than its share of these gets a newer baseline.
    static let originLimit = 16
    static let smallestOriginShare = 4

    /// A part as it was last written for a shard. The streams of a topic's members all ask for the same.
    private struct WrittenPart {
        let place: SourcePosition
        let originShare: Int
        let bytes: [UInt8]
    }

    private let records: Records
    private let views: FeedViews
    private let baselines: Baselines
    private var lastParts = [WrittenPart?](repeating: nil, count: Partition.shards.count)

    package init(records: Records, views: FeedViews) {
        self.records = records
        self.views = views
        baselines = Baselines(records: records)
    }

    package func signer(for user: UserID) -> CursorSigner {
        CursorSigner(key: keys(of: user).first ?? [], restore: records.latestRestore)
    }

    package func cursor(for position: FeedPosition, of caller: Caller) async -> String {
        await prepare(for: position)
        return cursor(for: position, of: caller, signer: signer(for: caller.user))
    }

    /// Waits for any baselines that keep the position's cursor short.
    package func prepare(for position: FeedPosition) async {
        guard let view = position.view else { return }
        for (source, place) in zip(view.sources, position.places) {
            let shard = source.owner.scope.shard
            await baselines.prepare(
                for: place.heads.union(place.excused), in: shard, originLimit: Self.originShare(in: view))
            lastParts[shard.index] = nil
        }
    }

    /// It makes do with the baselines at hand.
    package func cursor(for position: FeedPosition, of caller: Caller, signer: CursorSigner) -> String {
        let view = position.view ?? views.view(of: caller)
        let position = position.view == nil ? FeedPosition(startOf: view) : position
        var writer = ByteWriter(capacity: 160)
        writer.write(byte: Self.format)
        writer.write(word: view.digest)
        writer.write(word: position.directory.digest)
        for (source, place) in zip(view.sources, position.places) {
            writer.write(bytes: part(for: place, in: source.owner.scope.shard, originShare: Self.originShare(in: view)))
        }
        CursorHistory(restore: signer.restore, directory: position.directory.heads).write(to: &writer)
        position.writeOwedMarks(to: &writer, of: caller.user)
        writer.write(optional: position.directory.stamp)
        writer.write(position.joining != nil)
        position.joining?.write(to: &writer, at: position, of: caller.user)
        writer.write(bytes: Self.tag(of: writer.bytes, key: signer.key))
        return Base64.encodeURL(writer.bytes)
    }

    /// Nil when the cursor is genuine and cannot be followed, so that the client must start again.
    package func position(for cursor: String, of caller: Caller) async throws(Problem) -> FeedPosition? {
        var reader = ByteReader(try signedBytes(of: cursor, for: caller.user))
        guard (try? reader.byte()) == Self.format, let viewDigest = try? reader.word(),
            let membershipDigest = try? reader.word(), let view = views.view(of: caller, withDigest: viewDigest)
        else { return nil }
        var position = FeedPosition(startOf: view)
        for source in view.sources {
            guard let part = try? CursorPart(from: &reader) else { return nil }
            var known: Baseline?
            if !part.baselineName.isEmpty {
                known = try await baselines.baseline(named: part.baselineName, in: source.owner.scope.shard)
                guard known != nil else { return nil }
            }
            guard let place = part.place(against: known) else { return nil }
            position[source.owner] = place
        }
        let history = try? CursorHistory(from: &reader)
        position.directory = DirectoryPosition(digest: membershipDigest, heads: history?.directory ?? Heads())
        guard (try? Self.readRest(of: &position, in: view, from: &reader)) != nil else { return nil }
        let isAbandoned = await isAbandoned(position, history: history, in: view)
        return isAbandoned ? nil : position
    }

    /// Like `position`, and also nil if the client has yet to learn of a topic that was joined or lost. Only then do
    /// the position's heads tell which of the caller's messages the client has.
    package func positionInCurrentView(for cursor: String, of caller: Caller) async throws(Problem) -> FeedPosition? {
        let position = try await position(for: cursor, of: caller)
        return position?.viewDigest == views.view(of: caller).digest ? position : nil
    }

    private static func readRest(of position: inout FeedPosition, in view: FeedView, from reader: inout ByteReader)
        throws(WireError)
    {
        guard !reader.isAtEnd else { return }
        try position.readOwedMarks(from: &reader, of: view.user)
        guard !reader.isAtEnd else { return }
        position.directory.stamp = try reader.optional(Stamp.self)
        if try reader.flag() { position.joining = try JoiningTopic(from: &reader, at: position, within: view) }
    }

    private static func originShare(in view: FeedView) -> Int {
        max(smallestOriginShare, originLimit / view.sources.count)
    }

    private func part(for place: SourcePosition, in shard: Partition, originShare: Int) -> [UInt8] {
        if let last = lastParts[shard.index], last.place == place, last.originShare == originShare { return last.bytes }
        let baseline = baselines.baseline(for: place.heads.union(place.excused), in: shard, originLimit: originShare)
        let bytes = CursorPart(place, against: baseline).wireBytes
        lastParts[shard.index] = WrittenPart(place: place, originShare: originShare, bytes: bytes)
        return bytes
    }

    /// Whether the client has seen writes that the cluster no longer has. It would keep their deletions and their
    /// higher versions for ever, and so stay deaf to what was restored.
    ///
    /// A write that no node in reach has is normally on one that is down. After a restore that node is more likely to
    /// come back empty, so a cursor from before it gets no benefit of the doubt.
    private func isAbandoned(_ position: FeedPosition, history: CursorHistory?, in view: FeedView) async -> Bool {
        let isFromBeforeRestore = records.latestRestore.map { $0 > history?.restore ?? .zero } ?? false
        // A cursor of release 1.0 has no history, and cannot tell which memberships are the newer.
        if history == nil, isFromBeforeRestore, ![0, view.topics.digest].contains(position.directory.digest) {
            return true
        }
        var seen = [Partition.directory: position.directory.heads]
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

    private func signedBytes(of cursor: String, for user: UserID) throws(Problem) -> [UInt8] {
        guard let bytes = Base64.decodeURL(cursor), bytes.count > Self.tagByteCount else { throw Self.invalid }
        let signed = Array(bytes.dropLast(Self.tagByteCount))
        let tag = Array(bytes.suffix(Self.tagByteCount))
        guard keys(of: user).contains(where: { constantTimeEqual(tag, Self.tag(of: signed, key: $0)) }) else {
            throw Self.invalid
        }
        return signed
    }

    /// More than one only if the user was made on both sides of a network partition.
    private func keys(of user: UserID) -> [[UInt8]] { records.rows(Kinds.cursorKey, of: user).map(\.value) }

    private static func tag(of signed: [UInt8], key: [UInt8]) -> [UInt8] {
        HMAC.sha256(signed, key: key).dropLast(32 - tagByteCount)
    }

    private static let invalid = Problem.invalid(
        "cursor", "The cursor is damaged, or belongs to another user or cluster. Sync without one to start again.")
}

extension FeedPosition {
    fileprivate func writeOwedMarks(to writer: inout ByteWriter, of user: UserID) {
        writer.write(owedMarks != nil)
        owedMarks?.write(to: &writer, at: self, of: user)
    }

    fileprivate mutating func readOwedMarks(from reader: inout ByteReader, of user: UserID) throws(WireError) {
        if try reader.flag() { owedMarks = try OwedMarks(from: &reader, at: self, of: user) }
    }
}

// In a cursor, each of its places is written against the one that the whole feed has for the same owner.
extension JoiningTopic {
    fileprivate convenience init(from reader: inout ByteReader, at whole: FeedPosition, within view: FeedView)
        throws(WireError)
    {
        let topic: TopicID = try reader.read()
        var position = FeedPosition(startOf: FeedView(of: topic, within: view))
        for owner in [view.user, topic.owner] {
            guard let place = try CursorPart(from: &reader).place(against: Baseline(whole[owner].heads)) else {
                throw WireError("its heads do not fit the position")
            }
            position[owner] = place
        }
        try position.readOwedMarks(from: &reader, of: view.user)
        self.init(topic, at: position)
    }

    fileprivate func write(to writer: inout ByteWriter, at whole: FeedPosition, of user: UserID) {
        writer.write(topic)
        for owner in [user, topic.owner] {
            writer.write(CursorPart(position[owner], against: Baseline(whole[owner].heads)))
        }
        position.writeOwedMarks(to: &writer, of: user)
    }
}
