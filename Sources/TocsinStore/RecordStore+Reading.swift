import TocsinReplication
import TocsinSQLite

// Reads for clients. None returns a record that is damaged, lies under a deletion or has expired by the given time.
extension RecordStore {
    /// A page ends at the first record that takes it past this size.
    static let pageByteLimit = 1 << 20

    /// The winning version of a key.
    package func record(for key: RecordKey, in partition: Partition, at time: UnixMilliseconds) throws -> Record? {
        try refreshMemory()
        guard !isDeleted(key, in: partition),
            let winner = try occupants(of: Slot(partition: partition, key: key)).max(by: { $0.version < $1.version }),
            let row = try row(at: winner.position)
        else { return nil }
        guard row.isIntact else { throw StoreError.inconsistent("a record failed its checksum") }
        return row.record.hasExpired(by: time) ? nil : row.record
    }

    package func history(_ query: HistoryQuery, in partition: Partition, at time: UnixMilliseconds) throws
        -> HistoryPage
    {
        try withIndexes { try page(of: query, in: partition, at: time) }
    }

    private func page(of query: HistoryQuery, in partition: Partition, at time: UnixMilliseconds) throws -> HistoryPage
    {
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

    /// Entries on this node. Twins count once.
    package func entryCount() throws -> Int {
        try refreshMemory()
        let count = try database.first(
            """
            SELECT entry_count + (SELECT count(*) FROM records WHERE position > ? AND kind >= 128 AND standing != 2)
            FROM progress
            """, .integer(memory.indexedThrough)
        ) { $0.integer(0) }
        return Int(count ?? 0)
    }

    func entrySpans(of scope: Scope) throws -> [(origin: Origin, span: ClosedRange<Int64>)] {
        try database.query(
            "SELECT origin, first, last FROM entry_spans WHERE part = ? AND scope = ? AND first <= last",
            .of(scope.shard), .of(scope)
        ) { (Origin(rawValue: $0.integer(0)), $0.integer(1)...$0.integer(2)) }
    }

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
