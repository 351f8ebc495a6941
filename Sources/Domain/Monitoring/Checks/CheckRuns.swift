import TocsinModel
import TocsinRecords
import TocsinReplication

/// The runs of one check that have ids, and so can be watched while they overlap.
///
/// Each has a record of its own among a few, so that pings which come at once do not undo each other.
struct CheckRuns: Sendable {
    struct Open: Sendable {
        let id: String
        let startedAt: UnixMilliseconds
    }

    static let limit = 8

    /// The runs that have started and not ended.
    let open: [Open]

    private let check: WatcherID
    private let generation: Int64
    private let slots: [CheckRun?]

    /// - Parameter settledThrough: Runs that started by then were overdue when the check last recovered.
    init(of check: WatcherID, generation: Int64, settledThrough: UnixMilliseconds, from found: RecordSet) {
        self.check = check
        self.generation = generation
        slots = (0..<Self.limit).map { index in
            found[Self.key(of: check, slot: index)].flatMap { $0.value.generation == generation ? $0.value : nil }
        }
        let runs = slots.compactMap(\.self)
        let endedIDs = Set(runs.filter { $0.startedAt == nil }.map(\.id))
        open = runs.compactMap { run in
            guard let time = run.startedAt, time > settledThrough, !endedIDs.contains(run.id) else { return nil }
            return Open(id: run.id, startedAt: time)
        }
    }

    static func addresses(of check: WatcherID) -> [RecordAddress] {
        (0..<limit).map { key(of: check, slot: $0).address }
    }

    /// Nil for a run that has no id or has ended already, and while all records are in use.
    func write(starting id: String, at time: UnixMilliseconds, stamp: Stamp) -> RecordWrite? {
        if slots.contains(where: { $0?.id == id && $0?.startedAt == nil }) { return nil }
        return write(id, startedAt: time, stamp: stamp)
    }

    func write(ending id: String, stamp: Stamp) -> RecordWrite? { write(id, startedAt: nil, stamp: stamp) }

    private func write(_ id: String, startedAt: UnixMilliseconds?, stamp: Stamp) -> RecordWrite? {
        guard !id.isEmpty, let slot = slot(for: id) else { return nil }
        var run = CheckRun()
        run.generation = generation
        run.id = id
        run.startedAt = startedAt
        return Self.key(of: check, slot: slot).write(run, at: stamp)
    }

    /// The search begins at a place that follows from the id, so that runs which start at once seldom meet.
    private func slot(for id: String) -> Int? {
        if let own = slots.firstIndex(where: { $0?.id == id }) { return own }
        let first = Int(derivedHash("run", Array(id.utf8))[0])
        return (0..<Self.limit).map { (first + $0) % Self.limit }.first { index in
            !open.contains { $0.id == slots[index]?.id }
        }
    }

    private static func key(of check: WatcherID, slot: Int) -> Key<TopicID, String, CheckRun> {
        Kinds.checkRun.key(check.topic, "\(check.name).\(slot)")
    }
}
