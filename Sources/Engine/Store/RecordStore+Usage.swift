import TocsinReplication
import TocsinSQLite

// What each owner keeps is derived: it is counted after each start, and follows the rows from then on. So it needs no
// place in the file, and is right for any database, whichever release or backup it came from.
extension RecordStore {
    /// The most rows that one step counts. Their values are not read.
    static let countingRowLimit = 1000

    /// Counts some more of the rows, and returns whether any remain.
    package func countUsage() throws -> Bool {
        var found: [Scope: Int] = [:]
        let positions = try database.query(
            """
            SELECT position, scope, length(name) + length(value) FROM records WHERE position > ?
            ORDER BY position LIMIT ?
            """, .integer(countedThrough), .of(Self.countingRowLimit)
        ) { row in
            found[Scope(bytes: row.blob(1)).owner, default: 0] += StorageGauge.rowOverheadBytes + Int(row.integer(2))
            return row.integer(0)
        }
        gauge.add(found)
        guard positions.count == Self.countingRowLimit, let last = positions.last else {
            countedThrough = .max
            gauge.finishCounting()
            return false
        }
        countedThrough = last
        return true
    }

    func countAdded(_ record: Record, at position: Int64) {
        guard position <= countedThrough else { return }
        uncommittedUsage[record.key.scope.owner, default: 0] += StorageGauge.cost(of: record.draft)
    }

    func countRemoved(_ row: RecordRow) {
        guard row.position <= countedThrough else { return }
        uncommittedUsage[row.record.key.scope.owner, default: 0] -= StorageGauge.cost(of: row.record.draft)
    }

    /// From now on the store measures the room on its disk, holds a reserve there, and never uses up the last of it.
    package func keepRoom(on volume: any Volume, minFreeBytes: Int) {
        roomKeeper = RoomKeeper(database: database, volume: volume, minFreeBytes: minFreeBytes)
        roomKeeper?.prepare()
        gauge.room = roomKeeper?.review(unindexedCount: Int(unindexedCount))
    }

    /// Has tidying remove the rows of deleted scopes, though the records of their deletion are not stored yet.
    package func sweepEarly(_ scopes: [Scope], in partition: Partition) throws {
        try indexTail()
        try transaction(flushed: false) {
            for scope in scopes {
                try database.run(
                    """
                    INSERT OR IGNORE INTO unswept SELECT ?1, ?2
                    WHERE EXISTS (SELECT 1 FROM by_scope WHERE part = ?1 AND scope BETWEEN ?2 AND ?3)
                    """, .of(partition), .of(scope), .of(scope.extent.upperBound))
            }
        }
    }

    /// Runs a transaction with the room that it needs, and brings the gauge up to date.
    func measuring<Result>(_ transaction: () throws -> Result) throws -> Result {
        roomKeeper?.prepare()
        defer {
            uncommittedUsage.removeAll(keepingCapacity: true)
            if let roomKeeper { gauge.room = roomKeeper.review(unindexedCount: Int(unindexedCount)) }
        }
        do {
            let result = try transaction()
            gauge.add(uncommittedUsage)
            return result
        } catch let error as SQLiteError where error.isDiskFull {
            roomKeeper?.wasFull = true
            throw error
        }
    }
}
