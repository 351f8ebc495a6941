import TocsinReplication
import TocsinSQLite

/// How far one lane has been read for a page of changes.
private struct LaneScan {
    let origin: Origin
    var end: Int64
    var scannedThrough: Int64
    /// Matching rows that are not on the page yet, last first.
    var found: [(sequence: Int64, stamp: Int64, position: Int64, scope: Scope)] = []
    var chunkSize = 16

    var needsScanning: Bool { found.isEmpty && scannedThrough < end }
    var passedThrough: Int64 { found.last.map { $0.sequence - 1 } ?? scannedThrough }

    mutating func stop(before sequence: Int64) {
        found = []
        end = sequence - 1
        scannedThrough = end
    }
}

extension RecordStore {
    /// The most index rows that one page looks through, since a shard holds other owners' records too.
    static let scanLimit: Int64 = 100_000

    /// How many of a reader's rows are checked behind one that is newly found to be damaged.
    private static let damageLookahead = 256

    /// Reads a page of changes. It may be empty and still have more to follow.
    package func changes(_ query: ChangeQuery, at time: UnixMilliseconds) throws -> ChangePage {
        try withIndexes { try page(of: query, at: time) }
    }

    private func page(of query: ChangeQuery, at time: UnixMilliseconds) throws -> ChangePage {
        let partition = query.scope.shard
        let expired = try expiredEntries(aheadOf: query)
        let hasGap = !query.after.union(query.excused).covers(expired)
        var page = ChangePage(records: [], through: query.after, hasMore: false, hasGap: hasGap)
        var scans = try laneScans(for: query)
        var scanBudget = Self.scanLimit
        var byteBudget = Self.pageByteLimit
        var rowBudget = query.limit
        while rowBudget > 0, byteBudget > 0 {
            for index in scans.indices {
                while scans[index].needsScanning, scanBudget > 0 {
                    try scan(&scans[index], for: query, budget: &scanBudget)
                }
            }
            guard !scans.contains(where: \.needsScanning), let index = Self.earliest(of: scans),
                let next = scans[index].found.popLast()
            else { break }
            rowBudget -= 1
            guard let row = try row(at: next.position), row.isIntact else {
                let position = LanePosition(Lane(partition, scans[index].origin), next.sequence)
                let isNew = !damage.contains(position)
                noteDamage(at: position)
                if isNew, !query.endsAtLastEntry { try noteDamage(aheadOf: scans[index], for: query) }
                guard !isDeleted(next.scope, in: partition) else { continue }
                page.damaged.append(position.dot)
                if !query.endsAtLastEntry { scans[index].stop(before: next.sequence) }
                continue
            }
            guard !isDeleted(row.record.key, in: partition) else { continue }
            if row.record.hasExpired(by: time) {
                if row.record.key.kind.keeping == .entry { page.hasGap = true }
            } else {
                page.records.append(try withRivals(row))
                byteBudget -= row.record.byteCount
            }
        }
        for index in scans.indices {
            // One more look tells a full last page from one that has a successor.
            if scans[index].needsScanning, scanBudget > 0 { try scan(&scans[index], for: query, budget: &scanBudget) }
            page.through.advance(to: Dot(scans[index].origin, scans[index].passedThrough))
            if scans[index].passedThrough < scans[index].end { page.hasMore = true }
        }
        page.excused = Heads(expired.union(query.excused).dots.filter { !page.through.covers($0) })
        invariant(page.through.covers(query.after), "a page never moves its reader back")
        return page
    }

    /// Damage comes in clusters. Listing the next rows together spares their reader a separate wait at each.
    private func noteDamage(aheadOf start: LaneScan, for query: ChangeQuery) throws {
        var lane = start
        var budget = Self.scanLimit
        for _ in 0..<Self.damageLookahead {
            while lane.needsScanning, budget > 0 { try scan(&lane, for: query, budget: &budget) }
            guard let next = lane.found.popLast() else { return }
            if try row(at: next.position)?.isIntact != true {
                noteDamage(at: LanePosition(Lane(query.scope.shard, lane.origin), next.sequence))
            }
        }
    }

    private func laneScans(for query: ChangeQuery) throws -> [LaneScan] {
        let spans =
            query.endsAtLastEntry
            ? try entrySpans(of: query.scope)
            : (memory.heads[query.scope.shard] ?? Heads()).dots.map { (origin: $0.origin, span: 1...$0.sequence) }
        return spans.filter { $0.span.upperBound > query.after[$0.origin] }.map { origin, span in
            LaneScan(
                origin: origin, end: span.upperBound, scannedThrough: max(query.after[origin], span.lowerBound - 1))
        }
    }

    /// The index of the scan whose next row has the earliest stamp.
    private static func earliest(of scans: [LaneScan]) -> Int? {
        let nextRows = scans.indices.compactMap { index in
            scans[index].found.last.map { (stamp: $0.stamp, index: index) }
        }
        return nextRows.min { $0 < $1 }?.index
    }

    private func scan(_ scan: inout LaneScan, for query: ChangeQuery, budget: inout Int64) throws {
        let part = SQLValue.of(query.scope.shard)
        let origin = SQLValue.of(scan.origin)
        invariant(isFullyIndexed, "a read by lane sees every row")
        // Expired and overwritten stretches have no rows, and cost nothing to pass.
        let firstRow = try database.first(
            "SELECT sequence FROM by_lane WHERE part = ? AND origin = ? AND sequence > ? ORDER BY sequence LIMIT 1",
            part, origin, .integer(scan.scannedThrough)
        ) { $0.integer(0) }
        let start = min(scan.end, (firstRow ?? .max) - 1)
        var through = min(scan.end, start + budget)
        try database.forEach(
            """
            SELECT sequence, stamp, position, kind, scope FROM by_lane
            WHERE part = ? AND origin = ? AND sequence > ? AND sequence <= ?
            AND (scope BETWEEN ? AND ? AND stamp >= ? OR kind < 0) ORDER BY sequence
            """, part, origin, .integer(start), .integer(through), .of(query.scope.extent.lowerBound),
            .of(query.scope.extent.upperBound), .of(query.notBefore)
        ) { row in
            let kind = row.integer(3)
            guard kind == Self.unknown || query.kinds.contains(where: { $0.rawValue == kind }) else { return true }
            let scope = Scope(bytes: row.blob(4))
            guard kind == Self.unknown || query.items?.contains(scope) ?? true else { return true }
            scan.found.append((row.integer(0), row.integer(1), row.integer(2), scope))
            if scan.found.count == scan.chunkSize { through = row.integer(0) }
            return scan.found.count < scan.chunkSize
        }
        scan.found.reverse()
        scan.chunkSize = min(scan.chunkSize * 2, 1024)
        scan.scannedThrough = through
        budget -= through - start
    }
}
