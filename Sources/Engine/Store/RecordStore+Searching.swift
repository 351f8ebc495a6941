import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// The most positions that one step covers in the index, and beyond it.
    static let indexedStride: Int64 = 65_536
    static let unindexedStride: Int64 = 4096
    /// A step also ends when it has read this many bytes, counting `searchRowCost` more for each row.
    static let searchStepBytes = 512 << 10
    static let searchRowCost = 256
    /// Extracting a text takes about this many times as long as reading one that is stored.
    static let extractionCost = 4

    /// Takes a search one short step further. It finds all that was committed before its first step, indexed or not.
    package func advance(_ search: inout Search, text: EntryText) throws {
        try refreshMemory()
        var rest = search.remaining ?? 1..<max(memory.lastPosition, 0) + 1
        // The index may have grown since the last step, or have been emptied.
        let boundary = try searchProgress().through + 1
        var indexed = rest.clamped(to: 0..<boundary)
        var unindexed = rest.clamped(to: boundary..<Int64.max)
        // Positions roughly follow time, so the best hits come first this way, and rule out most of the rest.
        if !unindexed.isEmpty, search.query.isDescending || indexed.isEmpty {
            try scan(&unindexed, for: &search, text: text)
            rest = indexed.isEmpty ? unindexed : indexed.lowerBound..<unindexed.upperBound
        } else {
            indexed = try narrow(indexed, to: search.query)
            if !indexed.isEmpty { try rebuildingDamagedIndex { try lookUp(&indexed, for: &search) } }
            if indexed.isEmpty {
                rest = unindexed
            } else if unindexed.isEmpty {
                rest = indexed
            } else {
                rest = indexed.lowerBound..<rest.upperBound
            }
        }
        search.keepBestHits()
        search.remaining = rest
        if rest.isEmpty { search.page = try page(of: search) }
    }

    /// Leaves out the blocks at both ends that have no entry of the query's times.
    private func narrow(_ positions: Range<Int64>, to query: SearchQuery) throws -> Range<Int64> {
        let size = Self.searchBlockSize
        let blocks = try database.first(
            "SELECT min(block), max(block) FROM search_blocks WHERE block BETWEEN ? AND ? AND newest >= ? AND oldest <= ?",
            .integer(positions.lowerBound / size), .integer((positions.upperBound - 1) / size), .of(query.after.stamp),
            .of(query.before.stamp)
        ) { row -> Range<Int64> in
            guard !row.isNull(0) else { return 0..<0 }
            let start = row.integer(0) * size
            let end = (row.integer(1) + 1) * size
            return start..<end
        }
        return positions.clamped(to: blocks ?? 0..<0)
    }

    private func lookUp(_ positions: inout Range<Int64>, for search: inout Search) throws {
        var step = SearchStep(over: positions, stride: Self.indexedStride, of: search)
        try database.forEach(
            search.query.isDescending ? Self.descendingCandidates : Self.ascendingCandidates,
            .text(SearchTerms.expression(for: search.query)), .integer(step.slice.lowerBound),
            .integer(step.slice.upperBound)
        ) { columns in
            let position = columns.integer(0)
            let text = columns.text(1)
            var cost = text.utf8.count
            if search.matches(text), let row = try row(at: position) {
                cost += row.record.byteCount
                if try isWanted(row, by: search) { search.hits.append(.init(row)) }
            }
            return step.goesOn(after: position, cost: cost, hitCount: search.hits.count)
        }
        positions = step.rest
    }

    private func scan(_ positions: inout Range<Int64>, for search: inout Search, text: EntryText) throws {
        var step = SearchStep(over: positions, stride: Self.unindexedStride, of: search)
        try database.forEach(
            search.query.isDescending ? Self.descendingEntries : Self.ascendingEntries, .integer(step.slice.lowerBound),
            .integer(step.slice.upperBound), .of(search.partition), .of(search.query.after.stamp),
            .of(search.query.before.stamp)
        ) { columns in
            let row = RecordRow(columns)
            var cost = row.record.byteCount
            if try isWanted(row, by: search) {
                cost *= Self.extractionCost
                if search.matches(text(row.record)) { search.hits.append(.init(row)) }
            }
            return step.goesOn(after: row.position, cost: cost, hitCount: search.hits.count)
        }
        positions = step.rest
    }

    private func isWanted(_ row: RecordRow, by search: Search) throws -> Bool {
        let record = row.record
        guard search.query.scopes.contains(record.key.scope), search.wants(.init(of: record)),
            !record.hasExpired(by: search.time), !isDeleted(record.key, in: row.partition), row.isIntact
        else { return false }
        return try withRivals(row).isWinner
    }

    /// Hits that have been removed since they were found are left out, so the page may be short, or even empty.
    private func page(of search: Search) throws -> HistoryPage {
        var page = HistoryPage(records: [], hasMore: search.hits.count > search.query.limit)
        var budget = Self.pageByteLimit
        for hit in search.hits.prefix(search.query.limit) {
            guard budget > 0 else { return HistoryPage(records: page.records, hasMore: true) }
            guard let row = try row(at: hit.position), row.isIntact, !isDeleted(row.record.key, in: row.partition)
            else { continue }
            page.records.append(row.record)
            budget -= row.record.byteCount
        }
        return page
    }

    private static let ascendingCandidates: StaticString = """
        SELECT t.position, t.text FROM search_terms s CROSS JOIN search_texts t ON t.position = s.rowid
        WHERE search_terms MATCH ? AND s.rowid >= ? AND s.rowid < ? ORDER BY s.rowid
        """

    private static let descendingCandidates: StaticString = """
        SELECT t.position, t.text FROM search_terms s CROSS JOIN search_texts t ON t.position = s.rowid
        WHERE search_terms MATCH ? AND s.rowid >= ? AND s.rowid < ? ORDER BY s.rowid DESC
        """

    private static let ascendingEntries: StaticString = """
        SELECT * FROM records WHERE position >= ? AND position < ? AND part = ? AND kind = 128 AND stamp BETWEEN ? AND ?
        ORDER BY position
        """

    private static let descendingEntries: StaticString = """
        SELECT * FROM records WHERE position >= ? AND position < ? AND part = ? AND kind = 128 AND stamp BETWEEN ? AND ?
        ORDER BY position DESC
        """
}

/// The positions that one step looks at. It ends early when it has done its share of work, or found a page of hits.
private struct SearchStep {
    private(set) var slice: Range<Int64>
    private let positions: Range<Int64>
    private let isDescending: Bool
    private let hitLimit: Int
    private let phraseCount: Int
    private var budget = RecordStore.searchStepBytes

    init(over positions: Range<Int64>, stride: Int64, of search: Search) {
        self.positions = positions
        isDescending = search.query.isDescending
        hitLimit = search.hits.count + search.query.limit
        phraseCount = search.query.phrases.count
        let first = positions.lowerBound
        let end = positions.upperBound
        slice = positions.clamped(to: isDescending ? end - stride..<end : first..<first + stride)
    }

    var rest: Range<Int64> {
        isDescending ? positions.lowerBound..<slice.lowerBound : slice.upperBound..<positions.upperBound
    }

    mutating func goesOn(after position: Int64, cost: Int, hitCount: Int) -> Bool {
        budget -= RecordStore.searchRowCost + cost * (1 + phraseCount / 8)
        guard budget <= 0 || hitCount > hitLimit else { return true }
        slice = slice.clamped(to: isDescending ? position..<Int64.max : 0..<position + 1)
        return false
    }
}

extension Search.Hit {
    fileprivate init(_ row: RecordRow) { self.init(place: .init(of: row.record), position: row.position) }
}
