import TocsinReplication
import TocsinSQLite

// What each owner keeps is derived. The table `usage` has the sums for the rows up to a position, and a trigger lowers
// them as those rows are removed. The later rows are counted after each start, and added to the table now and then.
extension RecordStore {
    /// Usage is saved when this many rows are not in the table, which bounds what a start has to count.
    static let unsavedRowLimit: Int64 = 50_000
    /// It is also saved when this many owners' rows are not, which bounds the time that saving takes.
    static let unsavedOwnerLimit = 2000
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

    /// Counts all the rows that remain, so that no quota is judged by too low a figure. It stops at a row that cannot be
    /// read, and `countUsage` can go on from there.
    package func countAllUsage() {
        while (try? countUsage()) == true { saveUsageIfDue() }
    }

    /// The owners who keep the most, largest first.
    package func largestOwners(limit: Int) throws -> [(owner: Scope, usedBytes: Int)] {
        var all = gauge.unsavedBytes
        if gauge.savedThrough > 0 {
            for owner in all.keys {
                let saved = try database.first("SELECT bytes FROM usage WHERE owner = ?", .of(owner: owner)) {
                    Int($0.integer(0))
                }
                all[owner, default: 0] += saved ?? 0
            }
            let largest = try database.query("SELECT owner, bytes FROM usage ORDER BY bytes DESC LIMIT ?", .of(limit)) {
                (Scope(bytes: $0.blob(0)), Int($0.integer(1)))
            }
            all.merge(largest, uniquingKeysWith: max)
        }
        return all.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.prefix(limit).map { ($0.key, $0.value) }
    }

    /// Without the table, every row is counted.
    func loadUsageProgress() {
        countedThrough = (try? database.first("SELECT counted_through FROM usage_progress") { $0.integer(0) }) ?? 0
        gauge.noteSaved(through: countedThrough)
    }

    /// A failure leaves the figures in memory, where they are just as right.
    func saveUsageIfDue() {
        let unsavedRowCount = min(countedThrough, memory.lastPosition) - gauge.savedThrough
        guard unsavedRowCount >= Self.unsavedRowLimit || gauge.unsavedBytes.count >= Self.unsavedOwnerLimit,
            roomKeeper?.isTight != true
        else { return }
        try? saveUsage()
    }

    func saveUsage() throws {
        let through = min(countedThrough, memory.lastPosition)
        try transaction(flushed: false) {
            for (owner, byteCount) in gauge.unsavedBytes.sorted(by: { $0.key < $1.key }) {
                try database.run(
                    "INSERT INTO usage VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2", .of(owner: owner),
                    .of(byteCount))
            }
            try database.run("UPDATE usage_progress SET counted_through = ?", .integer(through))
        }
        gauge.noteSaved(through: through)
    }

    func countAdded(_ record: Record, at position: Int64) {
        guard position <= countedThrough else { return }
        uncommittedUsage[record.key.scope.owner, default: 0] += StorageGauge.cost(of: record.draft)
    }

    func countRemoved(_ row: RecordRow) {
        guard row.position <= countedThrough else { return }
        guard row.position > gauge.savedThrough else {
            ownersWithRemovals.insert(row.record.key.scope.owner)
            return
        }
        uncommittedUsage[row.record.key.scope.owner, default: 0] -= StorageGauge.cost(of: row.record.draft)
    }

    /// From now on the store measures the room on its disk, holds a reserve there, and never uses up the last of it.
    package func keepRoom(on volume: any Volume, minFreeBytes: Int) {
        roomKeeper = RoomKeeper(database: database, log: log, volume: volume, minFreeBytes: minFreeBytes)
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
    func measuring<Result>(isCommit: Bool, _ transaction: () throws -> Result) throws -> Result {
        let skipsMeasuring = isCommit && roomKeeper?.mayGoUnmeasured() == true
        if !skipsMeasuring { roomKeeper?.prepare() }
        defer {
            uncommittedUsage.removeAll(keepingCapacity: true)
            if !ownersWithRemovals.isEmpty { gauge.forgetSavedBytes(of: ownersWithRemovals) }
            ownersWithRemovals = []
            if let roomKeeper, !skipsMeasuring || roomKeeper.wasFull {
                gauge.room = roomKeeper.review(unindexedCount: Int(unindexedCount))
            }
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
