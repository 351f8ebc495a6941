import TocsinReplication
import TocsinSQLite

// FTS5 adds a segment for each transaction, and segments must be merged. Left to itself it does that inside an insert,
// hundreds of pages at a time. Here every merge is a step of its own. See
// <https://www.sqlite.org/fts5.html#the_merge_command>.
//
// FTS5 ends a step when it has written enough pages, and it writes nothing for a removed entry. So it would merge an
// index of mostly removed entries in one step, however large. Such an index is discarded and made again instead.
extension RecordStore {
    /// How long each step of a full merge puts off the next full merge, so that steady expiry does not keep a disk busy.
    static let restPerMergeStep = Duration.seconds(2)
    /// The entries that must have gone, beyond half of all, before the index is discarded.
    static let discardMargin: Int64 = 2000
    private static let mergeStepPages: Int64 = 16
    /// One step discards about this many bytes.
    private static let discardStepBytes = 256 << 10

    // A step cannot end within a term, so it grows with the segments. Merging 16 at a time makes large ones late.
    private static let mergeSettings = """
        INSERT INTO search_terms (search_terms, rank) VALUES ('automerge', 0), ('usermerge', 16), ('crisismerge', 64)
        """

    /// Does one step of merging segments of a like size. Returns false if too few of them have piled up.
    func mergeLikeSegments() throws -> Bool {
        try transaction(flushed: false) {
            if try !hasRow("SELECT 1 FROM search_terms_config WHERE k = 'automerge'") {
                try database.execute(Self.mergeSettings)
            }
            return try merge(pageCount: Self.mergeStepPages)
        }
    }

    /// Does one step of merging all segments into one, which drops the terms of removed entries.
    func mergeAllSegments(uptime: Duration) throws {
        let isDone = try transaction(flushed: false) {
            let isDone = try !merge(pageCount: -Self.mergeStepPages)
            let residue: Residue = isDone ? .none : .merging
            try database.run("UPDATE search_progress SET residue = ?", .integer(residue.rawValue))
            if isDone, try !hasRow("SELECT 1 FROM search_removed") { try resetSearchPeak() }
            return isDone
        }
        guard isDone else {
            nextMergeTime = max(nextMergeTime, uptime) + Self.restPerMergeStep
            return
        }
        // The log still has the pages as they were. A reader, such as a backup, keeps it from being emptied.
        let isBlocked = try !log.checkpoint(.truncate)
        guard isBlocked else { return }
        nextMergeTime = max(nextMergeTime, uptime) + Self.restPerMergeStep
        try transaction(flushed: false, noteResidue)
    }

    /// Returns whether there was anything to merge. A negative count asks for all segments.
    private func merge(pageCount: Int64) throws -> Bool {
        let before = database.totalChangeCount
        try database.run("INSERT INTO search_terms (search_terms, rank) VALUES ('merge', ?)", .integer(pageCount))
        return database.totalChangeCount - before >= 2
    }

    // MARK: Discarding

    // `search_peak` has the most entries that the store has held since the index was last free of removed ones. A file
    // may have had no room for that table.

    func raiseSearchPeak() throws {
        guard try hasSearchPeak() else { return }
        try database.run("UPDATE search_peak SET entry_count = max(entry_count, (SELECT entry_count FROM progress))")
    }

    func resetSearchPeak() throws {
        guard try hasSearchPeak() else { return }
        try database.run("UPDATE search_peak SET entry_count = (SELECT entry_count FROM progress)")
    }

    /// Whether indexing what is left is less work than erasing what has gone.
    func hasLostMostEntries() throws -> Bool {
        guard try hasSearchPeak() else { return false }
        return try database.first(
            "SELECT s.entry_count >= 2 * p.entry_count + ? FROM search_peak s, progress p", .integer(Self.discardMargin)
        ) { $0.integer(0) != 0 } ?? false
    }

    private func hasSearchPeak() throws -> Bool { try hasRow("SELECT 1 FROM sqlite_master WHERE name = 'search_peak'") }

    /// Does one step of emptying an index that searches no longer read. Its texts go last, so they show that there is
    /// more to do.
    func discardSomeOfIndex() throws {
        // The rows of `search_terms_data` above 10 are the segments' pages, of 4 KB each.
        try database.run(
            "DELETE FROM search_terms_data WHERE id IN (SELECT id FROM search_terms_data WHERE id > 10 LIMIT ?)",
            .of(Self.discardStepBytes / 4096))
        guard database.changeCount == 0 else { return }
        try database.run(
            "DELETE FROM search_terms_idx WHERE (segid, term) IN (SELECT segid, term FROM search_terms_idx LIMIT ?)",
            .of(Self.discardStepBytes / Self.searchRowCost))
        guard database.changeCount == 0 else { return }

        var budget = Self.discardStepBytes
        var last: Int64 = 0
        try database.forEach("SELECT position, length(text) FROM search_texts ORDER BY position") { row in
            last = row.integer(0)
            budget -= Self.searchRowCost + Int(row.integer(1))
            return budget > 0
        }
        try database.run("DELETE FROM search_texts WHERE position <= ?", .integer(last))
        try database.run("DELETE FROM search_removed WHERE position <= ?", .integer(last))
        guard try !hasRow("SELECT 1 FROM search_texts") else { return }
        try clearSearchTables()
        try noteResidue()
        nextMergeTime = .zero
    }

    func hasRow(_ query: StaticString) throws -> Bool { try database.first(query) { _ in true } ?? false }
}
