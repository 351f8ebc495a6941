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
