import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Knows which keys have had events lately, so that a new one needs no read, and finds at a start those with work left.
///
/// Both follow from the events on this node's disk. It saves what it knows every few seconds, and a start reads only
/// the events that came after that.
@CoreActor
final class KeyInventory {
    /// Is given keys that may have work left, and returns all that are now kept for having some.
    typealias Adoption = @CoreActor (Set<IncidentKey>) -> [IncidentKey]

    /// How long an ended key is remembered at least, for its next generation and for late notices.
    static let endedLife = Duration.seconds(24 * 3600)
    static let saveInterval = Duration.seconds(2)
    /// After this many records of other kinds it is saved too, so that a start need not look through them.
    static let unsavedRecordLimit = 10_000

    /// The keys that had work left at the start have been adopted.
    private(set) var hasFoundLiveKeys = false

    private let records: Records
    private var recent: RecentKeys
    private var hasReadRecentKeys = false
    private var finding: Task<Void, Never>?
    /// Whether each key has work left, where the disk says otherwise.
    private var changes: [IncidentKey: Bool] = [:]
    private var unsavedFingerprints: Set<UInt64> = []
    private var unsavedRecordCount = 0
    /// The disk has failed, so it may have events that were never announced, and may lack the last save.
    private var isInDoubt = false
    private var isBusy = true

    init(records: Records) {
        self.records = records
        recent = RecentKeys(period: Self.endedLife, at: records.uptime)
    }

    func start(adopt: @escaping Adoption) {
        records.observeDisk(onCommit: { self.unsavedRecordCount += $0 }, onFailure: { self.isInDoubt = true })
        finding = CoreActor.spawn { [self] in
            while (try? await findLiveKeys(adopt)) == nil { await records.sleep(for: .seconds(1)) }
            hasFoundLiveKeys = true
        }
        CoreActor.spawn { await self.readRecentKeys() }
        _ = records.every(Self.saveInterval) { [self] in
            recent.forgetOldKeys(at: records.uptime)
            guard !isBusy, isSaveDue, !records.isDiskFailing else { return }
            isBusy = true
            CoreActor.spawn { await self.save(adopt) }
        }
    }

    func waitForLiveKeys() async { await finding?.value }

    /// Whether this node's disk has recent events of a key. It very rarely says so wrongly. Nil until it can tell.
    func hasRecentEvents(of key: IncidentKey) -> Bool? {
        hasReadRecentKeys ? recent.mayContain(key.fingerprint) : nil
    }

    func noteEvent(of key: IncidentKey) {
        let fingerprint = key.fingerprint
        recent.insert(fingerprint)
        unsavedFingerprints.insert(fingerprint)
    }

    /// Call it whenever a key comes to have work left, or ceases to.
    func noteChange(of key: IncidentKey, isLive: Bool) {
        if changes.removeValue(forKey: key) == nil { changes[key] = isLive }
    }

    /// The store removes the keys of a shard with its records.
    func forget(shards: Set<Partition>) {
        changes = changes.filter { !shards.contains($0.key.topic.scope.shard) }
    }

    private var isSaveDue: Bool {
        !changes.isEmpty || !unsavedFingerprints.isEmpty || unsavedRecordCount >= Self.unsavedRecordLimit
    }

    private func findLiveKeys(_ adopt: Adoption) async throws(Problem) {
        let (savedKeys, position) = try await records.readInventory()
        // The events that left a key with work, and that no event which ended it had seen.
        var unended: [IncidentKey: Heads] = [:]
        let oldest = Stamp(time: records.expiryTime - Self.endedLife.milliseconds)
        try await records.forEachRow(Kinds.incidentEvent, after: position) { row in
            let key = row.name.key(in: row.owner)
            if row.stamp >= oldest { noteEvent(of: key) }
            if row.value.result.isLive {
                unended[key, default: Heads()].advance(to: row.value.dot)
            } else if let heads = unended[key], row.value.seen.covers(heads) {
                unended[key] = nil
            }
        }
        let saved = Set(savedKeys.filter { records.holds($0.topic) })
        let live = adopt(saved.union(unended.keys.filter { records.holds($0.topic) }))
        changes = Dictionary(uniqueKeysWithValues: live.filter { !saved.contains($0) }.map { ($0, true) })
        // The next start is spared the records that this one has looked through.
        unsavedRecordCount = Self.unsavedRecordLimit
    }

    private func readRecentKeys() async {
        await waitForLiveKeys()
        while (try? await records.forEachInventoryFingerprint({ recent.insert($0) })) == nil {
            await records.sleep(for: .seconds(1))
        }
        hasReadRecentKeys = true
        isBusy = false
    }

    private func save(_ adopt: Adoption) async {
        defer { isBusy = false }
        do {
            if isInDoubt {
                isInDoubt = false
                try await findLiveKeys(adopt)
            }
            let position = try await records.lastPosition()
            guard !isInDoubt else { return }
            let savedChanges = changes
            let fingerprints = unsavedFingerprints.sorted()
            changes = [:]
            unsavedFingerprints = []
            unsavedRecordCount = 0
            try await records.advanceInventory(
                to: position, changes: savedChanges, fingerprints: fingerprints, life: Self.endedLife)
        } catch {
            isInDoubt = true
        }
    }
}

extension IncidentKey {
    /// The name is a hash of the topic too.
    fileprivate var fingerprint: UInt64 { name.utf8.reduce(0) { $0 &* 0x100_0000_01B3 &+ UInt64($1) } }
}
