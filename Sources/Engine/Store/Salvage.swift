import TocsinReplication
import TocsinSQLite

/// Makes a new database from the rows of a damaged one that pass their checksums. It trusts none of the indexes.
struct Salvage {
    /// One commit stores about this many bytes.
    private static let commitBytes = 4 << 20
    /// When the last page of rows cannot be read, rows are sought this far beyond the last that was indexed.
    private static let unindexedRowLimit: Int64 = 100_000

    private let source: Database
    /// Nil before the copy has been made.
    private(set) var losses: SalvageLosses?
    private var heads: [Lane: Int64] = [:]
    /// The last entry of each lane that readers may miss.
    private var gone: [Lane: Int64] = [:]

    init(source: Database) { self.source = source }

    mutating func copy(into store: RecordStore) throws {
        try readHeads()
        // Under heads that cover them, rows can be stored in any order, as repairs are.
        let lanes = heads.sorted { $0.key < $1.key }.map { lane, head in
            Batch(lane: lane, after: 0, through: head, records: [], expiredThrough: min(gone[lane] ?? 0, head))
        }
        let holdings = try source.query("SELECT part, is_dropping FROM holdings") {
            (partition: Partition(index: $0.integer(0)), isDropping: $0.integer(1) != 0)
        }
        let dropping = Set(holdings.filter(\.isDropping).compactMap(\.partition))
        let whole = holdings.filter { !$0.isDropping }.compactMap(\.partition)
        _ = try store.commit(Commit(batches: lanes.filter { !dropping.contains($0.lane.partition) }, nowWhole: whole))
        var commit = Commit()
        var byteCount = 0
        _ = try forEachRow { row in
            guard row.isIntact else { return }
            let dot = row.record.dot
            let lane = Lane(row.partition, dot.origin)
            commit.repairs.append(Batch(lane: lane, after: 0, through: dot.sequence, records: [row.record]))
            byteCount += row.record.byteCount
            guard byteCount >= Self.commitBytes else { return }
            _ = try store.commit(commit)
            commit = Commit()
            byteCount = 0
        }
        _ = try store.commit(commit)
    }

    /// Takes the heads from their table and from the rows, and notes the damage on the way.
    private mutating func readHeads() throws {
        var heads: [Lane: Int64] = [:]
        var gone: [Lane: Int64] = [:]
        var damage = DatabaseDamage()
        var kept = RangeSet<Int64>()
        var damagedKinds: [Int64: Int64] = [:]
        try? source.forEach("SELECT part, origin, sequence, expired_through FROM heads") { row in
            guard let partition = Partition(index: row.integer(0)),
                (1...ByteReader.numberLimit).contains(row.integer(2))
            else { return true }
            let lane = Lane(partition, Origin(rawValue: row.integer(1)))
            heads[lane] = row.integer(2)
            gone[lane] = row.integer(3)
            return true
        }
        let unreadable = try forEachRow { row in
            let lane = Lane(row.partition, row.record.dot.origin)
            if row.isIntact {
                heads[lane] = max(heads[lane] ?? 0, row.record.dot.sequence)
                if row.position < .max { kept.insert(contentsOf: row.position..<row.position + 1) }
            } else {
                damagedKinds[row.position] = Int64(row.record.key.kind.rawValue)
                gone[lane] = max(gone[lane] ?? 0, row.record.dot.sequence)
                damage.add("\(row.label) fails its checksum")
            }
        }
        for position in unreadable { damage.add("some rows after row \(position) cannot be read") }
        try? DatabaseCheck.forEachMissingRow(in: source) { damage.add($0) }
        // Nothing tells which lanes the unreadable rows were in.
        self.gone = unreadable.isEmpty ? gone : heads
        self.heads = heads
        losses = SalvageLosses(of: source, kept: kept, damagedKinds: damagedKinds, damage: damage)
    }

    /// Visits every row that can be read, and returns the positions after which it had to step over damaged pages.
    private func forEachRow(_ visit: (RecordRow) throws -> Void) throws -> [Int64] {
        let last = try? source.first("SELECT max(position) FROM records") { $0.integer(0) }
        let indexed = try? source.first("SELECT indexed_through FROM progress") { $0.integer(0) }
        let end = last ?? min(indexed ?? 0, ByteReader.numberLimit) + Self.unindexedRowLimit
        var unreadable: [Int64] = []
        var lastRead: Int64 = 0
        var after: Int64 = 0
        while after < end {
            do {
                try source.forEach("SELECT * FROM records WHERE position > ?", .integer(after)) { columns in
                    let row = RecordRow(columns)
                    lastRead = row.position
                    after = max(after, row.position)
                    try visit(row)
                    return true
                }
                break
            } catch let error as SQLiteError where error.isCorruption {
                if unreadable.last != lastRead { unreadable.append(lastRead) }
                guard after < end else { break }
                after += 1
            }
        }
        return unreadable
    }
}
