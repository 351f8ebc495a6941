import TocsinReplication
import TocsinSQLite

// `lookups` leads from a term, such as a token's id, to the rows of the directory that have it. It changes in the same
// transaction as they do, so a token works from the moment that its write is answered.
extension RecordStore {
    /// Opens the reader that serves a node's registers, after bringing the table of terms up to date.
    func openRegisters(lookups: LookupTerms, cacheBytes: Int, dropping: Set<Partition>) throws -> Registers {
        var hasLookupTable = true
        do {
            for kind in lookups.keys.sorted() { try catchUpLookups(of: kind, terms: lookups) }
        } catch let error as SQLiteError where !error.isCorruption {
            hasLookupTable = false
        }
        self.lookups = hasLookupTable ? lookups : [:]

        let reader = try RegisterReader(of: self, lookups: lookups, hasLookupTable: hasLookupTable)
        registerReader = reader
        gauge.readSavedUsage(with: reader)
        return try Registers(cacheBytes: cacheBytes, dropping: dropping, read: reader.rows)
    }

    /// Adds the terms of the rows that the open transaction has appended after a position.
    func addLookups(of committed: [CommittedBatch], after position: Int64) throws {
        let inDirectory = committed.lazy.filter { $0.partition == .directory }
        for kind in Set(inDirectory.flatMap(\.records).map(\.record.key.kind)) where lookups[kind] != nil {
            try addLookups(of: kind, after: position, terms: lookups)
        }
    }

    func removeLookups(of row: RecordRow) throws {
        guard row.partition == .directory else { return }
        let kind = row.record.key.kind
        for term in lookups[kind]?(row.record) ?? [] {
            try database.run(
                "DELETE FROM lookups WHERE term = ? AND position = ?", .of(term: term, of: kind), .integer(row.position)
            )
        }
    }

    /// What a register of the directory holds, just before a new version is stored.
    func formerValue(of key: PartitionKey, heldBy holders: [RowVersion]) throws -> [UInt8]? {
        guard key.partition == .directory, key.key.kind.keeping == .resident, let holder = holders.first,
            let row = try row(at: holder.position), row.isIntact
        else { return nil }
        return row.record.value
    }

    /// It writes nothing when nothing is lacking, so that a full disk does not keep a node from using the table.
    private func catchUpLookups(of kind: RecordKind, terms: LookupTerms) throws {
        let through =
            try database.first("SELECT indexed_through FROM lookup_progress WHERE kind = ?", .of(kind)) {
                $0.integer(0)
            }
            ?? 0
        let isLacking = try database.first(Self.rowsOfKind, .of(kind), .integer(through)) { _ in true } ?? false
        guard isLacking else { return }
        try transaction(flushed: false) { try addLookups(of: kind, after: through, terms: terms) }
    }

    private func addLookups(of kind: RecordKind, after position: Int64, terms: LookupTerms) throws {
        try database.forEach(Self.rowsOfKind, .of(kind), .integer(position)) { columns in
            let row = RecordRow(columns)
            guard row.partition == .directory, row.isIntact else { return true }
            for term in terms[kind]?(row.record) ?? [] {
                try database.run(
                    "INSERT OR IGNORE INTO lookups VALUES (?, ?)", .of(term: term, of: kind), .integer(row.position))
            }
            return true
        }
        try database.run(
            "INSERT OR REPLACE INTO lookup_progress VALUES (?, ?)", .of(kind), .integer(memory.lastPosition))
    }

    private static let rowsOfKind: StaticString = "SELECT * FROM records WHERE kind < 64 AND kind = ? AND position > ?"
}
