import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// The events of the incidents in the shards that this node holds.
///
/// Keys that have work left are in memory. The others are read from the disk when they are next needed.
@CoreActor
final class IncidentLog {
    /// Keys that have ended lately, and may well fire again.
    static let endedCacheLimit = 4000
    /// How many of a key's latest events are read to fold it anew.
    static let readLimit = 1000
    /// Events are kept for their topic's retention, and at least this long.
    static let shortestLife = Duration.seconds(25 * 3600)
    /// How long an ended key is remembered, for its next generation and for late notices.
    static let endedLife = Duration.seconds(24 * 3600)

    /// One key, as this node has it.
    @CoreActor
    final class Entry {
        let key: IncidentKey
        fileprivate(set) var history = KeyHistory()
        /// The winning `keyIsLive` record.
        fileprivate var marker: (isLive: Bool, stamp: Stamp)?
        /// The history lacks events that are on the disk.
        fileprivate var isStale = false
        /// Events that came while it was stale, and this node's own that are on their way to the disk.
        fileprivate var unread: [IncidentEvent] = []
        fileprivate var unwritten: [IncidentEvent] = []

        fileprivate init(_ key: IncidentKey) { self.key = key }

        /// Its marker does not say what its state does.
        var isMarkerWrong: Bool { history.state.isLive != (marker?.isLive ?? false) }
        fileprivate var needsMemory: Bool {
            history.state.isLive || isMarkerWrong || isStale || !unwritten.isEmpty || !history.misstated.isEmpty
        }
    }

    /// An event that counts here already, and the records that store it.
    struct Staged {
        let entry: Entry
        let event: IncidentEvent
        let outcome: MessageOutcome?
        let expiry: UnixMilliseconds?
        let writes: [RecordWrite]
    }

    /// Told of each key whose state may have changed.
    let changes = Observers<IncidentKey>()

    private let records: Records
    private var live: [IncidentKey: Entry] = [:]
    private var ended = BoundedCache<IncidentKey, Entry>(limit: endedCacheLimit)
    private let reads = SharedTasks<IncidentKey, Void>()
    private var startReading: Task<Void, Never>?
    private var eventCount: Int64 = 0

    init(records: Records) { self.records = records }

    func start() {
        records.observe(Kinds.keyIsLive) { commit in
            // The key has no history, so its first event needs no read.
            let key = IncidentKey(topic: commit.owner, name: commit.name)
            if commit.isFirst, self.known(key) == nil { self.ended[key] = Entry(key) }
        }
        startReading = records.follow(Kinds.keyIsLive, markerCame)
        records.observe(Kinds.incidentEvent) { commit in
            // That this node wrote the record says nothing, since it also writes for a peer whose disk has failed.
            let key = commit.name.key(in: commit.owner)
            let isStagedHere = self.known(key)?.unwritten.contains {
                EventName($0, of: key).recordName == commit.name.recordName
            }
            if isStagedHere != true, let row = commit.row { self.came(row) }
        }
        records.observe(Kinds.deletion) { commit in self.forget { commit.owner.extent.contains($0.scope) } }
        records.observeHoldings { [records] partitions in
            let lost = Set(partitions.filter { !records.holds(shard: $0) })
            if !lost.isEmpty { self.forget { lost.contains($0.scope.shard) } }
        }
    }

    /// The keys that have work left. One whose events have yet to be read has an empty state.
    var liveEntries: some Collection<Entry> { live.values }

    /// Returns once every key that has work left is among `liveEntries`, with its state.
    func readLiveKeys(where isWanted: (IncidentKey) -> Bool) async throws(Problem) {
        await startReading?.value
        for stale in live.values.filter({ $0.isStale && isWanted($0.key) }) { _ = try await entry(for: stale.key) }
    }

    /// Nil if the key has no work left. It reads nothing once the node has started.
    func liveEntry(for key: IncidentKey) async throws(Problem) -> Entry? {
        await startReading?.value
        return live[key] == nil ? nil : try await entry(for: key)
    }

    func entry(for key: IncidentKey) async throws(Problem) -> Entry {
        if let entry = known(key), !entry.isStale { return entry }
        try await reads.run(key) { () throws(Problem) in try await self.read(key) }
        return known(key) ?? Entry(key)
    }

    /// For a key that has no history.
    func blankEntry(for key: IncidentKey) -> Entry { Entry(key) }

    /// What a node that cannot read the key knows of it. Its event is merged like any late one.
    func unreadEntry(for key: IncidentKey) -> Entry { known(key) ?? staleEntry(for: key) }

    /// Makes an event, which the key's next one will have seen. `commit` must follow.
    func stage(
        _ action: IncidentAction, in entry: Entry, of topic: TopicState, generation: Int64 = 0, id: String = "",
        by person: Person? = nil, at stamp: Stamp
    ) -> Staged {
        eventCount += 1
        var draft = IncidentEvent()
        draft.dot = Dot(Origin(rawValue: Int64(bitPattern: records.incarnation)), eventCount)
        // A stamp follows a peer's clock that is ahead, and pages that were timed by it would be late.
        draft.at = min(stamp.time, records.time)
        draft.generation = generation
        draft.id = id
        draft.by = person
        draft.action = action
        let (event, outcome) = entry.history.append(draft)
        entry.unwritten.append(event)
        let life = max(Int64(topic.retentionSeconds) * 1000, Self.shortestLife.milliseconds)
        let expiry = topic.retentionSeconds == 0 ? nil : records.time + life
        let eventWrite = Kinds.incidentEvent.key(topic.id, EventName(event, of: entry.key)).write(
            event, at: stamp, expiry: expiry)
        let isMessage = if case .message = action { true } else { false }
        let marker = isMessage || entry.isMarkerWrong ? [markerWrite(for: entry)] : []
        if records.holds(topic.id) { keep(entry) }
        return Staged(entry: entry, event: event, outcome: outcome, expiry: expiry, writes: marker + [eventWrite])
    }

    /// Runs the write that stores some staged events. If it fails, they count no longer, unless `keepsIfUnwritten`.
    func commit<Value>(
        _ staged: [Staged], keepsIfUnwritten: Bool = false, by write: () async throws(Problem) -> Value
    ) async throws(Problem) -> Value {
        var isWritten = keepsIfUnwritten
        defer {
            for one in staged {
                one.entry.unwritten.removeAll { $0.dot == one.event.dot }
                guard known(one.entry.key) === one.entry else { continue }
                if !isWritten { one.entry.isStale = true }
                // A clock's correction changes what the events before it come to.
                if case .clockCorrected = one.event.action { one.entry.isStale = true }
                changed(one.entry)
            }
        }
        let value = try await write()
        isWritten = true
        return value
    }

    /// Makes a key's marker say what its state does.
    func mendMarker(of entry: Entry) async throws(Problem) {
        defer { keep(entry) }
        try await records.write([markerWrite(for: entry)], by: .system)
    }

    /// An incident's events, newest first.
    func rows(of id: IncidentID, limit: Int) async throws(Problem) -> [Row<TopicID, EventName, IncidentEvent>] {
        try await records.read(Kinds.incidentEvent, of: id.key.topic, prefix: EventName.prefix(of: id), limit: limit)
    }

    /// A key's end is stamped just above the marker that it has seen, so it never hides a firing that it has not.
    private func markerWrite(for entry: Entry) -> RecordWrite {
        let isLive = entry.history.state.isLive
        let stamp = isLive ? records.nextStamp(above: entry.marker?.stamp) : (entry.marker?.stamp ?? .zero).successor
        entry.marker = (isLive, stamp)
        return Kinds.keyIsLive.key(entry.key.topic, entry.key.name).write(
            isLive, at: stamp, expiry: isLive ? nil : records.time + Self.endedLife.milliseconds)
    }

    private func known(_ key: IncidentKey) -> Entry? { live[key] ?? ended[key] }

    private func markerCame(_ row: Row<TopicID, String, Bool>) {
        let key = IncidentKey(topic: row.owner, name: row.name)
        guard let entry = known(key) ?? (row.value ? staleEntry(for: key) : nil),
            row.stamp >= entry.marker?.stamp ?? .zero
        else { return }
        guard entry.isStale || entry.marker?.stamp != row.stamp || entry.marker?.isLive != row.value else { return }
        entry.marker = (row.value, row.stamp)
        changed(entry)
    }

    private func came(_ row: Row<TopicID, EventName, IncidentEvent>) {
        let key = row.name.key(in: row.owner)
        let event = row.value
        // Two histories that have both ended cannot add up to one that has not.
        guard let entry = known(key) ?? (event.result.isLive ? staleEntry(for: key) : nil) else { return }
        if !entry.isStale, !entry.history.add(event) { entry.isStale = true }
        if entry.isStale { entry.unread = (entry.unread + [event]).suffix(Self.readLimit) }
        changed(entry)
    }

    private func staleEntry(for key: IncidentKey) -> Entry {
        let entry = Entry(key)
        entry.isStale = true
        return entry
    }

    private func read(_ key: IncidentKey) async throws(Problem) {
        // It is kept from the start, so that events which come meanwhile are not missed.
        let wasKnown = known(key) != nil
        let entry = known(key) ?? staleEntry(for: key)
        keep(entry)
        defer { if known(key) === entry { changed(entry) } }
        let unwritten = entry.unwritten
        let marker = try await records.read(Kinds.keyIsLive.key(key.topic, key.name))
        var events: [IncidentEvent] = []
        if wasKnown || marker != nil {
            events = try await records.read(Kinds.incidentEvent, of: key.topic, prefix: key.name, limit: Self.readLimit)
                .map(\.value)
        }
        if let marker, marker.stamp >= entry.marker?.stamp ?? .zero { entry.marker = (marker.value, marker.stamp) }
        entry.history = KeyHistory(events + unwritten + entry.unwritten + entry.unread)
        entry.unread = []
        entry.isStale = false
    }

    private func changed(_ entry: Entry) {
        keep(entry)
        changes.tell(entry.key)
    }

    private func keep(_ entry: Entry) {
        if entry.needsMemory {
            if live.updateValue(entry, forKey: entry.key) == nil { ended.remove(entry.key) }
        } else {
            live[entry.key] = nil
            ended[entry.key] = entry
        }
    }

    /// Without reading anything. Nil if the key has no work left.
    func peek(_ key: IncidentKey) -> (entry: Entry, isStale: Bool)? { live[key].map { ($0, $0.isStale) } }

    private func forget(where isGone: (TopicID) -> Bool) {
        let keys = live.keys.filter { isGone($0.topic) }
        for key in keys { live[key] = nil }
        ended.removeAll()
        for key in keys { changes.tell(key) }
    }
}
