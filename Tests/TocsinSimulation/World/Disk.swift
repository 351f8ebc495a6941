import TocsinReplication
import TocsinSQLite
import TocsinStore

/// Names one write in the whole cluster.
struct RecordID: Hashable, Comparable, CustomStringConvertible {
    let partition: Partition
    let dot: Dot

    init(_ partition: Partition, _ dot: Dot) {
        self.partition = partition
        self.dot = dot
    }

    var description: String { "\(partition)/\(dot.origin.rawValue & 0xFFFF):\(dot.sequence)" }

    static func < (left: Self, right: Self) -> Bool { (left.partition, left.dot) < (right.partition, right.dot) }
}

/// A machine's database. Checkers read its rows by their own SQL, so that they do not depend on the store's reads.
final class Disk {
    private(set) var database: Database
    var slowness = FaultState()
    var failure = FaultState()
    /// An old copy, for a restore.
    var backup: Database?

    /// What would survive a power cut. It is kept only while one is near, since it costs a copy for each flush.
    private var flushed: Database?
    private var isReadOnly = false
    /// Where the rows were that have been made to vanish.
    private var vanished: [(id: RecordID, position: Int64)] = []

    init() throws { database = try Self.blank() }

    static func blank() throws -> Database { try Database(path: ":memory:", mode: .readWriteCreate) }

    func openStore() throws -> RecordStore {
        try setReadOnly(false)
        return try RecordStore(database, path: ":memory:")
    }

    func snapshot() throws -> Database {
        let copy = try Self.blank()
        try database.copy(to: copy)
        return copy
    }

    func replace(with database: Database) {
        self.database = database
        flushed = nil
        isReadOnly = false
    }

    /// A failing disk makes SQLite refuse writes, so that the store's own handling of errors runs.
    func prepareForRequest() throws { try setReadOnly(failure.isPresent) }

    /// Returns whether the commit that has just ended asked for a flush.
    func commitEnded() throws -> Bool {
        let full: Int64 = 2
        guard try database.first("PRAGMA synchronous", row: { $0.integer(0) }) == full else { return false }
        if flushed != nil { flushed = try snapshot() }
        return true
    }

    func expectPowerCut() throws { flushed = try flushed ?? snapshot() }

    func loseUnflushed() {
        if let flushed { replace(with: flushed) }
    }

    /// The records on the disk, apart from those of a partition that is half dropped, and garbled ones.
    func recordIDs(withOverwritten: Bool = true) throws -> Set<RecordID> {
        let sql: StaticString = """
            SELECT part, origin, sequence FROM records WHERE part NOT IN (SELECT part FROM holdings WHERE is_dropping)
            AND value != x'DEAD' AND (? OR standing != 3)
            """
        let rows = try database.query(sql, .integer(withOverwritten ? 1 : 0)) { row in
            Partition(index: row.integer(0)).map { RecordID($0, Dot(Origin(rawValue: row.integer(1)), row.integer(2))) }
        }
        return Set(rows.compactMap(\.self))
    }

    /// The records that have vanished from among the rows that are not indexed yet.
    func unnoticedLosses() throws -> [RecordID] {
        let sql: StaticString = """
            SELECT 1 FROM progress WHERE indexed_through < ?1 AND (SELECT min(position) FROM records WHERE position >= ?1) > ?1
            """
        return try vanished.filter { try database.first(sql, .integer($0.position)) { _ in true } ?? false }.map(\.id)
    }

    /// Garbles a record's value, or removes its row and leaves the indexes as they are.
    func damage(_ id: RecordID, removingRow: Bool) throws {
        try setReadOnly(false)
        let positions = try database.query(
            "SELECT position FROM records WHERE part = ? AND origin = ? AND sequence = ?",
            .integer(Int64(id.partition.index)), .integer(id.dot.origin.rawValue), .integer(id.dot.sequence)
        ) { $0.integer(0) }
        for position in positions {
            if removingRow {
                try database.run("DELETE FROM records WHERE position = ?", .integer(position))
                vanished.append((id, position))
            } else {
                try database.run("UPDATE records SET value = x'DEAD' WHERE position = ?", .integer(position))
            }
        }
        if flushed != nil { flushed = try snapshot() }
    }

    private func setReadOnly(_ isReadOnly: Bool) throws {
        guard isReadOnly != self.isReadOnly else { return }
        try database.execute("PRAGMA query_only = \(isReadOnly)")
        self.isReadOnly = isReadOnly
    }
}
