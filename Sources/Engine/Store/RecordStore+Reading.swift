import TocsinReplication
import TocsinSQLite

// Reads for clients. None returns a record that is damaged, lies under a deletion or has expired by the given time.
extension RecordStore {
    /// A page ends at the first record that takes it past this size.
    static let pageByteLimit = 1 << 20
    static let prefixByteLimit = 16 << 20

    /// The winning version of a key.
    package func record(for key: RecordKey, in partition: Partition, at time: UnixMilliseconds) throws -> Record? {
        try refreshMemory()
        guard !isDeleted(key, in: partition) else { return nil }
        let versions = try rowVersions(of: PartitionKey(partition: partition, key: key))
        guard let winner = versions.max(by: { $0.version < $1.version }), let row = try row(at: winner.position) else {
            return nil
        }
        guard row.isIntact else { throw StoreError.inconsistent("a record failed its checksum") }
        return row.record.hasExpired(by: time) ? nil : row.record
    }

    /// Every intact copy of an entry that was written more than once, in no particular order.
    package func twins(for key: RecordKey, in partition: Partition) throws -> [Record] {
        try refreshMemory()
        let versions = try rowVersions(of: PartitionKey(partition: partition, key: key))
        return try versions.compactMap { try row(at: $0.position) }.filter(\.isIntact).map(\.record)
    }

    package func history(_ query: HistoryQuery, in partition: Partition, at time: UnixMilliseconds) throws
        -> HistoryPage
    {
        try withIndexes { try page(of: query, in: partition, at: time) }
    }

    private func page(of query: HistoryQuery, in partition: Partition, at time: UnixMilliseconds) throws -> HistoryPage
    {
        invariant(isFullyIndexed, "a read by scope sees every row")
        var page = HistoryPage(records: [], hasMore: false)
        guard !isDeleted(RecordKey(query.kind, query.scope), in: partition) else { return page }
        var budget = Self.pageByteLimit
        try database.forEach(
            query.isDescending ? Self.descendingHistory : Self.ascendingHistory, .of(partition), .of(query.scope),
            .of(query.kind), .of(query.after.stamp), .text(query.after.name), .of(query.before.stamp),
            .text(query.before.name)
        ) { columns in
            let row = RecordRow(columns)
            guard row.isIntact, !row.record.hasExpired(by: time), try withRivals(row).isWinner else { return true }
            page.hasMore = page.records.count >= query.limit || budget <= 0
            if !page.hasMore { page.records.append(row.record) }
            budget -= row.record.byteCount
            return !page.hasMore
        }
        return page
    }

    /// For each lane, the last entry that a scope has had.
    package func lastEntries(of scope: Scope) throws -> Heads {
        Heads(try withIndexes { try entrySpans(of: scope) }.map { Dot($0.origin, $0.span.upperBound) })
    }

    /// The winning records whose keys are like the given one, and whose names begin with its name. The list ends at
    /// `prefixByteLimit`.
    package func records(withPrefix prefix: RecordKey, at time: UnixMilliseconds, limit: Int = .max) throws -> [Record]
    {
        let shard = prefix.scope.shard
        var found: [Record] = []
        var budget = Self.prefixByteLimit
        try withIndexes {
            guard !isDeleted(prefix, in: shard) else { return }
            try database.forEach(
                prefix.name.isEmpty ? Self.recordsOfScope : Self.recordsByName, .of(shard), .of(prefix.scope),
                .of(prefix.kind), .text(prefix.name)
            ) { columns in
                let row = RecordRow(columns)
                guard row.isIntact, row.state != .overwritten, !row.record.hasExpired(by: time) else { return true }
                found.append(row.record)
                budget -= row.record.byteCount
                return budget > 0 && found.count < limit
            }
        }
        return found
    }

    /// The next winning records of a listed kind, in all partitions. `next` is nil after the last.
    package func listedRecords(of kind: RecordKind, after position: Int64) throws -> (records: [Record], next: Int64?) {
        var found: [Record] = []
        var budget = Self.pageByteLimit
        var next: Int64?
        try database.forEach(
            "SELECT * FROM records INDEXED BY listed WHERE kind BETWEEN 112 AND 127 AND position > ? AND kind = ?",
            .integer(position), .of(kind)
        ) { columns in
            let row = RecordRow(columns)
            if row.isIntact, row.state != .overwritten { found.append(row.record) }
            budget -= row.record.byteCount
            if budget <= 0 { next = row.position }
            return budget > 0
        }
        return (found, next)
    }

    /// Entries of the first kind, 0x80, on this node. Twins count once.
    package func entryCount() throws -> Int {
        try refreshMemory()
        let count = try database.first(
            """
            SELECT entry_count + (SELECT count(*) FROM records WHERE position > ? AND kind = 128 AND standing != 2)
            FROM progress
            """, .integer(memory.indexedThrough)
        ) { $0.integer(0) }
        return Int(count ?? 0)
    }

    /// They include the damaged records that may be anybody's.
    func entrySpans(of scope: Scope) throws -> [(origin: Origin, span: ClosedRange<Int64>)] {
        invariant(isFullyIndexed, "a scope's spans cover all its entries")
        return try database.query(
            """
            SELECT origin, min(first), max(last) FROM entry_spans
            WHERE part = ? AND scope IN (?, zeroblob(16)) AND first <= last GROUP BY origin ORDER BY origin
            """,
            .of(scope.shard), .of(scope)
        ) { (Origin(rawValue: $0.integer(0)), $0.integer(1)...$0.integer(2)) }
    }

    private static let recordsOfScope: StaticString = """
        SELECT r.* FROM by_scope s CROSS JOIN records r USING (position)
        WHERE s.part = ?1 AND s.scope = ?2 AND s.kind = ?3 AND s.name >= ?4
        """

    private static let recordsByName: StaticString = """
        SELECT r.*, k.name AS listed_name FROM by_key k CROSS JOIN records r USING (position)
        WHERE k.name >= ?4 AND k.name < ?4 || char(127) AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?1
        UNION ALL
        SELECT r.*, k.name FROM waiting_keys k CROSS JOIN records r USING (position)
        WHERE k.name >= ?4 AND k.name < ?4 || char(127) AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?1
        ORDER BY listed_name
        """

    private static let ascendingHistory: StaticString = """
        SELECT r.* FROM by_scope s CROSS JOIN records r USING (position)
        WHERE s.part = ? AND s.scope = ? AND s.kind = ? AND (s.stamp, s.name) > (?, ?) AND (s.stamp, s.name) < (?, ?)
        ORDER BY s.stamp, s.name
        """

    private static let descendingHistory: StaticString = """
        SELECT r.* FROM by_scope s CROSS JOIN records r USING (position)
        WHERE s.part = ? AND s.scope = ? AND s.kind = ? AND (s.stamp, s.name) > (?, ?) AND (s.stamp, s.name) < (?, ?)
        ORDER BY s.stamp DESC, s.name DESC
        """
}
