import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// The most rows that wait to be indexed. More would make each cheaper, and the pause for them longer.
    static let tailLimit: Int64 = 8192
    /// The same on a disk that has little room for the log.
    static let tightTailLimit: Int64 = 128

    var unindexedCount: Int64 { memory.lastPosition - memory.indexedThrough }
    var isFullyIndexed: Bool { memory.indexedThrough >= memory.lastPosition }

    /// Brings the indexes up to date. Every read by anything but a key must come after it.
    func indexTail() throws {
        try refreshMemory()
        guard !isFullyIndexed else { return }
        try transaction(flushed: false, addTailToIndexes)
    }

    /// Runs a read that needs the indexes. When the disk has no room for them, they are brought up to date in SQLite's
    /// cache for this read alone, so that a node whose disk is full still serves what it has.
    func withIndexes<Value>(_ read: () throws -> Value) throws -> Value {
        do {
            try indexTail()
        } catch {
            // The error is thrown again inside the transaction to roll it back once the read has its value.
            var value: Value?
            try? transaction(flushed: false) {
                try addTailToIndexes()
                value = try read()
                throw error
            }
            guard let value else { throw error }
            return value
        }
        return try read()
    }

    func addTailToIndexes() throws {
        try database.run(Self.laneIndexingStatement, .integer(memory.indexedThrough))
        if database.changeCount < unindexedCount { try keepPlacesOfVanishedRows() }
        try addTailToKeys()
        for statement in Self.indexingStatements { try database.run(statement, .integer(memory.indexedThrough)) }
        try addTailToEntrySpans()
        for lane in memory.tailLanes.sorted() { try saveHead(of: lane) }
        try database.run("UPDATE progress SET indexed_through = ?", .integer(memory.lastPosition))
        memory.indexedThrough = memory.lastPosition
        memory.tail.removeAll(keepingCapacity: true)
        memory.tailLanes.removeAll(keepingCapacity: true)
    }

    private func addTailToEntrySpans() throws {
        struct Source: Hashable {
            let lane: Lane
            let scope: Scope
        }
        var spans: [Source: ClosedRange<Int64>] = [:]
        for (key, rows) in memory.tail where key.key.kind.keeping == .entry {
            for row in rows {
                let dot = row.version.dot
                let source = Source(lane: Lane(key.partition, dot.origin), scope: key.key.scope)
                let span = spans[source] ?? dot.sequence...dot.sequence
                spans[source] = min(span.lowerBound, dot.sequence)...max(span.upperBound, dot.sequence)
            }
        }
        for (source, span) in spans.sorted(by: { ($0.key.scope, $0.key.lane) < ($1.key.scope, $1.key.lane) }) {
            try database.run(
                """
                INSERT INTO entry_spans VALUES (?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)
                """, .of(source.lane.partition), .of(source.scope), .of(source.lane.origin), .integer(span.lowerBound),
                .integer(span.upperBound))
        }
    }

    private static let laneIndexingStatement: StaticString = """
        INSERT OR REPLACE INTO by_lane
        SELECT part, origin, sequence, scope, kind, stamp, position FROM records WHERE position > ?
        """

    private static let indexingStatements: [StaticString] = [

        "INSERT OR IGNORE INTO by_scope SELECT part, scope, kind, stamp, name, position FROM records WHERE position > ?",
        "INSERT OR IGNORE INTO by_expiry SELECT expiry, position FROM records WHERE position > ? AND expiry NOTNULL",

        """
        UPDATE progress SET entry_count =
        entry_count + (SELECT count(*) FROM records WHERE position > ? AND kind = 128 AND standing != 2)
        """,
    ]

    private static let versionsOfKey: StaticString = """
        SELECT r.position, r.stamp, r.origin, r.sequence, r.expiry FROM by_key k CROSS JOIN records r USING (position)
        WHERE k.name = ? AND k.scope = ? AND k.kind = ? AND k.part = ?
        """

    private static let versionsOfKeyThatMayWait: StaticString = """
        SELECT r.position, r.stamp, r.origin, r.sequence, r.expiry FROM by_key k CROSS JOIN records r USING (position)
        WHERE k.name = ?1 AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?4
        UNION ALL
        SELECT r.position, r.stamp, r.origin, r.sequence, r.expiry
        FROM waiting_keys k CROSS JOIN records r USING (position)
        WHERE k.name = ?1 AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?4
        """

    /// The rows that hold a key: a register's winner, or an entry and its twins.
    func rowVersions(of partitionKey: PartitionKey) throws -> [RowVersion] {
        let indexed = try database.query(
            memory.waitingKeys.count == 0 ? Self.versionsOfKey : Self.versionsOfKeyThatMayWait,
            .text(partitionKey.key.name), .of(partitionKey.key.scope), .of(partitionKey.key.kind),
            .of(partitionKey.partition)
        ) { row in
            let dot = Dot(Origin(rawValue: row.integer(2)), row.integer(3))
            return RowVersion(
                position: row.integer(0), version: Version(stamp: Stamp(rawValue: row.integer(1)), dot: dot),
                expiry: row.optionalInteger(4))
        }
        guard let unindexed = memory.tail[partitionKey] else { return indexed }
        return indexed + unindexed
    }

    func withRivals(_ record: Record, in partition: Partition) throws -> StoredRecord {
        let others = try rowVersions(of: PartitionKey(partition: partition, key: record.key)).filter { other in
            other.version.dot != record.dot && (record.key.kind.keeping != .entry || other.overlaps(record))
        }
        return StoredRecord(record, rivals: others.map(\.version))
    }

    func withRivals(_ row: RecordRow) throws -> StoredRecord {
        row.state == .alone ? StoredRecord(row.record, rivals: []) : try withRivals(row.record, in: row.partition)
    }

    func row(at position: Int64) throws -> RecordRow? {
        try database.first("SELECT * FROM records WHERE position = ?", .integer(position), row: RecordRow.init)
    }

    /// Removes an indexed row from every table.
    func remove(_ row: RecordRow) throws {
        invariant(database.isInTransaction, "a row leaves all tables in one transaction")
        invariant(isFullyIndexed, "a row is indexed before it is removed")
        let record = row.record
        let key = row.record.key
        let part = SQLValue.of(row.partition)
        let position = row.position
        try database.run("DELETE FROM records WHERE position = ?", .integer(position))
        try database.run(
            "DELETE FROM by_lane WHERE part = ? AND origin = ? AND sequence = ? AND position = ?", part,
            .of(record.dot.origin), .integer(record.dot.sequence), .integer(position))
        try database.run(
            "DELETE FROM by_scope WHERE part = ? AND scope = ? AND kind = ? AND stamp = ? AND name = ? AND position = ?",
            part, .of(key.scope), .of(key.kind), .of(record.stamp), .text(key.name), .integer(position))
        if let expiry = record.expiry {
            try database.run(
                "DELETE FROM by_expiry WHERE expiry = ? AND position = ?", .integer(expiry), .integer(position))
        }
        if row.state == .overwritten {
            try database.run("DELETE FROM overwritten WHERE part = ? AND position = ?", part, .integer(position))
        } else {
            try unindexKey(PartitionKey(partition: row.partition, key: key), position: position)
        }
        countRemoved(row)
        try removeLookups(of: row)
        try eraseFromSearch(position: position)
        if key.kind.rawValue == 0x80, row.state != .laterTwin {
            try database.run("UPDATE progress SET entry_count = entry_count - 1")
        }
    }

    func unindexKey(_ partitionKey: PartitionKey, position: Int64) throws {
        try database.run(
            "DELETE FROM by_key WHERE name = ? AND scope = ? AND kind = ? AND part = ? AND position = ?",
            .text(partitionKey.key.name), .of(partitionKey.key.scope), .of(partitionKey.key.kind),
            .of(partitionKey.partition), .integer(position))
        guard database.changeCount == 0, memory.waitingKeys.count > 0 else { return }
        try database.run(
            "DELETE FROM waiting_keys WHERE name = ? AND scope = ? AND kind = ? AND part = ? AND position = ?",
            .text(partitionKey.key.name), .of(partitionKey.key.scope), .of(partitionKey.key.kind),
            .of(partitionKey.partition), .integer(position))
        memory.waitingKeys.count -= Int(database.changeCount)
    }
}
