import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// The most rows that each kind of removal takes in one step, so that a waiting commit is not held up.
    static let tidyRowLimit = 500
    /// Free pages that are kept for reuse, and the most that one step returns to the file system.
    static let sparePageLimit: Int64 = 1024
    /// How stale the saved agreed time may grow. Saving it more often would keep an idle disk busy.
    static let agreedTimeSlack: UnixMilliseconds = 60_000

    func tidy(_ order: TidyOrder) throws -> TidyResult {
        try indexTail()
        return try transaction(flushed: false) {
            var dropped: [Partition] = []
            var hasMore = try removeExpired(by: order.expiryTime)
            if try sweepDeleted() { hasMore = true }
            if try removeOverwritten(coveredBy: order.stableHeads) { hasMore = true }
            if let partition = order.dropping.first {
                if try drop(partition) { dropped = [partition] }
                hasMore = hasMore || dropped != order.dropping
            }
            if try returnFreePages() { hasMore = true }
            if order.expiryTime > 0, abs(order.expiryTime - memory.agreedTime) > Self.agreedTimeSlack {
                try database.run("UPDATE progress SET agreed_time = ?", .integer(order.expiryTime))
                memory.agreedTime = order.expiryTime
            }
            let overwritten = try database.query("SELECT DISTINCT part FROM overwritten") {
                Partition(index: $0.integer(0))
            }
            return TidyResult(
                partitionsWithOverwritten: overwritten.compactMap(\.self), dropped: dropped, hasMore: hasMore)
        }
    }

    /// Notes that readers may miss a removed entry. Returns whether its lane's head must be saved.
    func noteRemovedEntry(_ row: RecordRow) -> Bool {
        guard row.record.key.kind.keeping == .entry, memory.heads[row.partition]?.covers(row.record.dot) == true
        else { return false }
        memory.expired[row.partition, default: Heads()].advance(to: row.record.dot)
        return true
    }

    // Each of these returns whether it has more to do.

    private func removeExpired(by time: UnixMilliseconds) throws -> Bool {
        let due = try database.query(
            "SELECT expiry, position FROM by_expiry WHERE expiry <= ? LIMIT ?", .integer(time), .of(Self.tidyRowLimit)
        ) { (expiry: $0.integer(0), position: $0.integer(1)) }
        var lanes: Set<Lane> = []
        for (expiry, position) in due {
            try database.run(
                "DELETE FROM by_expiry WHERE expiry = ? AND position = ?", .integer(expiry), .integer(position))
            guard let row = try row(at: position) else { continue }
            try remove(row)
            if noteRemovedEntry(row) { lanes.insert(Lane(row.partition, row.record.dot.origin)) }
        }
        for lane in lanes { try saveHead(of: lane) }
        return due.count == Self.tidyRowLimit
    }

    private func sweepDeleted() throws -> Bool {
        let next = try database.first("SELECT part, scope FROM unswept") {
            (part: SQLValue.integer($0.integer(0)), scope: Scope(bytes: $0.blob(1)))
        }
        guard let (part, scope) = next else { return false }
        let first = SQLValue.of(scope.extent.lowerBound)
        let last = SQLValue.of(scope.extent.upperBound)
        let rows = try database.query(
            """
            SELECT r.* FROM by_scope s CROSS JOIN records r USING (position)
            WHERE s.part = ?1 AND s.scope BETWEEN ?2 AND ?3 AND NOT (s.scope = ?2 AND s.kind = 0) LIMIT ?4
            """, part, first, last, .of(Self.tidyRowLimit), row: RecordRow.init)
        for row in rows { try remove(row) }
        if rows.count < Self.tidyRowLimit {
            try database.run("DELETE FROM entry_spans WHERE part = ? AND scope BETWEEN ? AND ?", part, first, last)
            try database.run("DELETE FROM unswept WHERE part = ? AND scope = ?", part, first)
            try noteResidue()
        }
        return true
    }

    private func removeOverwritten(coveredBy stableHeads: [Partition: Heads]) throws -> Bool {
        var positions: [(Partition, Int64)] = []
        for (partition, stable) in stableHeads.sorted(by: { $0.key < $1.key }) {
            try database.forEach(
                "SELECT position, successor_origin, successor_sequence FROM overwritten WHERE part = ? LIMIT ?",
                .of(partition), .of(Self.tidyRowLimit - positions.count)
            ) { row in
                let successor = Dot(Origin(rawValue: row.integer(1)), row.integer(2))
                if stable.covers(successor) { positions.append((partition, row.integer(0))) }
                return true
            }
        }
        for (partition, position) in positions {
            if let row = try row(at: position) { try remove(row) }
            try database.run(
                "DELETE FROM overwritten WHERE part = ? AND position = ?", .of(partition), .integer(position))
        }
        return positions.count == Self.tidyRowLimit
    }

    /// Returns whether the partition is gone. Its heads go first, so that a half-dropped copy claims nothing.
    private func drop(_ partition: Partition) throws -> Bool {
        let part = SQLValue.of(partition)
        if memory.heads.removeValue(forKey: partition) != nil {
            try database.run("DELETE FROM heads WHERE part = ?", part)
        }
        memory.expired[partition] = nil
        try database.run("INSERT OR REPLACE INTO holdings VALUES (?, 1)", part)
        let rows = try database.query(
            "SELECT r.* FROM by_scope s CROSS JOIN records r USING (position) WHERE s.part = ? LIMIT ?", part,
            .of(Self.tidyRowLimit), row: RecordRow.init)
        for row in rows { try remove(row) }
        guard rows.count < Self.tidyRowLimit else { return false }
        let statements: [StaticString] = [
            "DELETE FROM by_lane WHERE part = ?", "DELETE FROM by_scope WHERE part = ?",
            "DELETE FROM entry_spans WHERE part = ?", "DELETE FROM overwritten WHERE part = ?",
            "DELETE FROM unswept WHERE part = ?", "DELETE FROM holdings WHERE part = ?",
        ]
        for statement in statements { try database.run(statement, part) }
        memory.deletions = memory.deletions.filter { $0.partition != partition }
        return true
    }

    private func returnFreePages() throws -> Bool {
        let free = try database.first("PRAGMA freelist_count") { $0.integer(0) } ?? 0
        guard free > Self.sparePageLimit else { return false }
        try database.execute("PRAGMA incremental_vacuum(\(min(free - Self.sparePageLimit, Self.sparePageLimit)))")
        return free > 2 * Self.sparePageLimit
    }
}
