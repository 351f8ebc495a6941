import TocsinReplication
import TocsinSQLite

/// What would be left of a row of the tail if it vanished.
struct TailLabel {
    let partition: Partition
    let remains: DamagedRecord

    init(of record: Record, in partition: Partition) {
        let label = DamagedRecord.Label(scope: record.key.scope, kind: record.key.kind, stamp: record.stamp)
        self.partition = partition
        remains = DamagedRecord(dot: record.dot, label: label)
    }
}

// A damaged record is a row of `by_lane` that leads to no intact row of `records`. It stays there, so that reads stop at
// it also after a restart, until a peer's copy replaces it or it is written off.
extension RecordStore {
    /// The most damaged records that peers are asked for at a time. Reads and audits find the others again.
    static let listedDamageLimit = 1024
    /// In `by_lane`, the position of a record that has never had a row here, and the kind of one that has no label.
    static let unknown: Int64 = -1

    /// Lists a record with the next result of tidying.
    package func noteDamage(at position: LanePosition) {
        guard damage.count < Self.listedDamageLimit, damage.insert(position).inserted else { return }
        onFailure(StoreError.inconsistent("a record is damaged, and the other replicas are being asked for it"))
    }

    /// Reads the `scope`, `kind` and `stamp` of a row of `by_lane`, which begin at a column.
    static func label(in row: Row, from column: Int) -> DamagedRecord.Label? {
        guard let kind = UInt8(exactly: row.integer(column + 1)) else { return nil }
        return DamagedRecord.Label(
            scope: Scope(bytes: row.blob(column)), kind: RecordKind(rawValue: kind),
            stamp: Stamp(rawValue: row.integer(column + 2)))
    }

    /// Keeps a place for a record that has no row, unless its lane has something there.
    func keepPlace(of record: DamagedRecord, in partition: Partition) throws {
        let scope = SQLValue.of(record.label?.scope ?? .cluster)
        let origin = SQLValue.of(record.dot.origin)
        let sequence = SQLValue.integer(record.dot.sequence)
        try database.run(
            "INSERT OR IGNORE INTO by_lane VALUES (?, ?, ?, ?, ?, ?, ?)", .of(partition), origin, sequence, scope,
            record.label.map { .of($0.kind) } ?? .integer(Self.unknown), .of(record.label?.stamp ?? .zero),
            .integer(Self.unknown))
        guard database.changeCount > 0 else { return }
        noteDamage(at: LanePosition(Lane(partition, record.dot.origin), record.dot.sequence))
        guard record.mayBeEntry else { return }
        try database.run(
            """
            INSERT INTO entry_spans VALUES (?1, ?2, ?3, ?4, ?4)
            ON CONFLICT DO UPDATE SET first = min(first, ?4), last = max(last, ?4)
            """, .of(partition), scope, origin, sequence)
    }

    /// Keeps the places of the rows that have vanished from the tail, once the others are in `by_lane`. One that
    /// vanished before this process read it has no label, and is known only as a hole above its lane's saved head.
    func keepPlacesOfVanishedRows() throws {
        for label in tailLabels { try keepPlace(of: label.remains, in: label.partition) }
        for lane in memory.tailLanes.sorted() {
            let head = memory.heads[lane.partition]?[lane.origin] ?? 0
            let saved = try database.first(
                "SELECT sequence FROM heads WHERE origin = ? AND part = ?", .of(lane.origin), .of(lane.partition)
            ) { $0.integer(0) }
            let start = max(saved ?? 0, head - unindexedCount)
            guard start < head else { continue }
            for sequence in (start + 1)...head {
                try keepPlace(of: DamagedRecord(dot: Dot(lane.origin, sequence), label: nil), in: lane.partition)
            }
        }
    }

    /// Removes what is left of a damaged record, and returns it. Nil if there is none at that place.
    @discardableResult func removeDamagedRecord(at place: LanePosition) throws -> DamagedRecord? {
        damage.remove(place)
        let part = SQLValue.of(place.lane.partition)
        let origin = SQLValue.of(place.lane.origin)
        let entry = try database.first(
            "SELECT position, scope, kind, stamp FROM by_lane WHERE part = ? AND origin = ? AND sequence = ?", part,
            origin, .integer(place.sequence)
        ) { (position: $0.integer(0), label: Self.label(in: $0, from: 1)) }
        guard let entry else { return nil }
        if let row = try row(at: entry.position) {
            guard !row.isIntact else { return nil }
            try remove(row)
        }
        try database.run(
            "DELETE FROM by_lane WHERE part = ? AND origin = ? AND sequence = ?", part, origin, .integer(place.sequence)
        )
        return DamagedRecord(dot: place.dot, label: entry.label)
    }

    func writeOff(_ loss: WriteOff) throws -> CommittedBatch? {
        let place = loss.place
        guard let record = try removeDamagedRecord(at: place) else { return nil }
        if record.mayBeEntry {
            for scope in record.label.map({ [$0.scope] }) ?? loss.suspects { try noteExpired(place, of: scope) }
            try saveHead(of: place.lane)
        }
        return CommittedBatch(partition: place.lane.partition, records: [], skipsExpired: true, isRepair: true)
    }
}

extension DamagedRecord {
    fileprivate var mayBeEntry: Bool { label.map { $0.kind.keeping == .entry } ?? true }
}
