import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Turns positions into cursors and back: a format byte, the content and a tag, in base64url.
///
/// The tag is keyed by a secret of the user's that every node has, so a cursor works anywhere and for nobody else.
@CoreActor
package final class Cursors {
    static let format: UInt8 = 1
    static let tagByteCount = 12
    /// A cursor that would list more origins than this gets a newer baseline.
    static let originLimit = 16
    /// Baselines that are remembered. The memory is emptied when it is full.
    static let cacheLimit = 1024

    private let records: Records
    private var known: [String: Baseline] = [:]
    private var newest: [Partition: Baseline] = [:]

    init(records: Records) { self.records = records }

    package func cursor(for position: FeedPosition, of caller: Caller) async -> String {
        let user = caller.user
        let baseline = await baseline(for: position.heads.union(position.excused), in: user.scope.shard)
        let signed = [Self.format] + CursorContent(position, against: baseline, view: Self.view(of: caller)).wireBytes
        return Base64.encodeURL(signed + Self.tag(of: signed, key: keys(of: user).first ?? []))
    }

    /// Nil when the cursor is genuine and cannot be followed, so that the client must start again.
    package func position(for cursor: String, of caller: Caller) async throws(Problem) -> FeedPosition? {
        let user = caller.user
        guard let bytes = Base64.decodeURL(cursor), bytes.count > Self.tagByteCount else { throw Self.invalid }
        let (signed, tag) = (Array(bytes.dropLast(Self.tagByteCount)), Array(bytes.suffix(Self.tagByteCount)))
        guard keys(of: user).contains(where: { constantTimeEqual(tag, Self.tag(of: signed, key: $0)) }) else {
            throw Self.invalid
        }
        guard signed.first == Self.format, let content = try? CursorContent(wireBytes: Array(signed.dropFirst())),
            content.view == Self.view(of: caller)
        else {
            return nil
        }
        guard !content.baselineName.isEmpty else { return content.position(against: nil) }
        return try await baseline(named: content.baselineName, in: user.scope.shard).flatMap(content.position)
    }

    /// A cursor has passed over the topics that its caller could not see, so it serves only those who see the same.
    private static func view(of caller: Caller) -> [UInt8] {
        caller.topics.map { Array(derivedHash("view", $0.map(\.scope).sorted().wireBytes).prefix(8)) } ?? []
    }

    /// More than one only if the user was made on both sides of a network partition.
    private func keys(of user: UserID) -> [[UInt8]] { records.directory(.cursorKey, of: user).map(\.value) }

    private static func tag(of signed: [UInt8], key: [UInt8]) -> [UInt8] {
        Array(HMAC.sha256(signed, key: key).prefix(tagByteCount))
    }

    private func baseline(named name: String, in shard: Partition) async throws(Problem) -> Baseline? {
        if let baseline = known[name] { return baseline }
        guard RecordKey.isValid(name: name) else { return nil }
        let key = RecordKey(.baseline, Self.scope(of: shard), name)
        return try await records.find(key).flatMap(remember)
    }

    /// When no baseline can be read or stored, the cursor is merely longer.
    private func baseline(for heads: Heads, in shard: Partition) async -> Baseline? {
        guard heads.count > Self.originLimit else { return nil }
        let fits = { (baseline: Baseline?) in baseline.map { $0.excess(of: heads) <= Self.originLimit } ?? false }
        if fits(newest[shard]) { return newest[shard] }
        let query = HistoryQuery(scope: Self.scope(of: shard), kind: .baseline, isDescending: true, limit: 1)
        if let stored = try? await records.call(HistoryCall(query)).records.first { newest[shard] = remember(stored) }
        if fits(newest[shard]) { return newest[shard] }
        guard let current = try? await records.call(ListCall(headsOf: shard)).heads else { return newest[shard] }
        let baseline = Baseline(current.union(heads))
        let draft = records.draft(RecordKey(.baseline, query.scope, baseline.name), value: baseline.heads.wireBytes)
        if (try? await records.write([draft], to: shard, copies: CopyCount(minimum: 1))) != nil {
            newest[shard] = baseline
        }
        return newest[shard]
    }

    private func remember(_ record: Record) -> Baseline? {
        guard let baseline = record.decoded().map(Baseline.init) else { return nil }
        if known.count >= Self.cacheLimit { known = [:] }
        known[baseline.name] = baseline
        return baseline
    }

    private static func scope(of shard: Partition) -> Scope { Scope(bytes: [UInt8(clamping: shard.index)]) }

    private static let invalid = Problem.invalid(
        "cursor", "The cursor is damaged, or belongs to another user or cluster. Sync without one to start again.")
}
