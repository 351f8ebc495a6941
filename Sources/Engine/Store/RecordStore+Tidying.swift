import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// How stale the saved agreed time may grow. Saving it more often would keep an idle disk busy.
    static let agreedTimeSlack: UnixMilliseconds = 60_000

    func tidy(_ order: TidyOrder) throws -> TidyResult {
        try indexTail()
        // A failure here must not keep tidying from making room.
        try? fileWaitingKeysIfCalm()
        saveUsageIfDue()
        roomKeeper?.prepare(toWrite: RoomKeeper.floorBytes / 2)
        return try transaction(flushed: false) {
            var dropped: [Partition] = []
            var hasMore = try removeExpired(by: order.expiryTime)
            if try sweepDeleted() { hasMore = true }
            if try removeOverwritten(coveredBy: order.stableHeads) { hasMore = true }
            // A step ends with the first partition that had records. Empty ones cost next to nothing.
            for partition in order.dropping {
                let wasEmpty = memory.heads[partition] == nil
                guard try drop(partition) else { break }
                dropped.append(partition)
                guard wasEmpty else { break }
            }
            if dropped != order.dropping { hasMore = true }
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
    func noteRemovedEntry(_ row: RecordRow) throws -> Bool {
        guard row.record.key.kind.keeping == .entry, memory.heads[row.partition]?.covers(row.record.dot) == true
        else { return false }
        let dot = row.record.dot
        try noteExpired(LanePosition(Lane(row.partition, dot.origin), dot.sequence), of: row.record.key.scope)
        return true
    }

    private var freshBudget: TidyBudget { roomKeeper?.isTight == true ? .tight : .usual }

    /// Removes one step's worth of the rows at these positions. Returns whether the budget was spent.
    private func removeRows(at positions: [Int64]) throws -> Bool {
        var budget = freshBudget
        for position in positions where !budget.isSpent {
            let row = try row(at: position)
            if let row { try remove(row) }
            budget.spend(on: row)
        }
        return budget.isSpent
    }

    // Each of these returns whether it has more to do.

    private func removeExpired(by time: UnixMilliseconds) throws -> Bool {
        var budget = freshBudget
        let due = try database.query(
            "SELECT expiry, position FROM by_expiry WHERE expiry <= ? LIMIT ?", .integer(time), .of(budget.rowCount)
        ) { (expiry: $0.integer(0), position: $0.integer(1)) }
        var lanes: Set<Lane> = []
        for (expiry, position) in due where !budget.isSpent {
            try database.run(
                "DELETE FROM by_expiry WHERE expiry = ? AND position = ?", .integer(expiry), .integer(position))
            let row = try row(at: position)
            budget.spend(on: row)
            guard let row else { continue }
            try remove(row)
            if try noteRemovedEntry(row) { lanes.insert(Lane(row.partition, row.record.dot.origin)) }
        }
        for lane in lanes { try saveHead(of: lane) }
        return budget.isSpent
    }

    private func sweepDeleted() throws -> Bool {
        let next = try database.first("SELECT part, scope FROM unswept") {
            (part: SQLValue.integer($0.integer(0)), scope: Scope(bytes: $0.blob(1)))
        }
        guard let (part, scope) = next else { return false }
        let first = SQLValue.of(scope.extent.lowerBound)
        let last = SQLValue.of(scope.extent.upperBound)
        let positions = try database.query(
            """
            SELECT position FROM by_scope s CROSS JOIN records r USING (position)
            WHERE s.part = ?1 AND s.scope BETWEEN ?2 AND ?3 AND NOT (s.scope = ?2 AND s.kind = 0) LIMIT ?4
            """, part, first, last, .of(freshBudget.rowCount)
        ) { $0.integer(0) }
        if try !removeRows(at: positions) {
            try database.run("DELETE FROM entry_spans WHERE part = ? AND scope BETWEEN ? AND ?", part, first, last)
            try database.run("DELETE FROM unswept WHERE part = ? AND scope = ?", part, first)
            try noteResidue()
        }
        return true
    }

    private func removeOverwritten(coveredBy stableHeads: [Partition: Heads]) throws -> Bool {
        var budget = freshBudget
        var positions: [(Partition, Int64)] = []
        for (partition, stable) in stableHeads.sorted(by: { $0.key < $1.key }) {
            try database.forEach(
                "SELECT position, successor_origin, successor_sequence FROM overwritten WHERE part = ? LIMIT ?",
                .of(partition), .of(budget.rowCount - positions.count)
            ) { row in
                let successor = Dot(Origin(rawValue: row.integer(1)), row.integer(2))
                if stable.covers(successor) { positions.append((partition, row.integer(0))) }
                return true
            }
        }
        for (partition, position) in positions where !budget.isSpent {
            let row = try row(at: position)
            if let row { try remove(row) }
            budget.spend(on: row)
            try database.run(
                "DELETE FROM overwritten WHERE part = ? AND position = ?", .of(partition), .integer(position))
        }
        return budget.isSpent
    }

    /// Returns whether the partition is gone. Its heads go first, so that a half-dropped copy claims nothing.
    private func drop(_ partition: Partition) throws -> Bool {
        let part = SQLValue.of(partition)
        if memory.heads.removeValue(forKey: partition) != nil {
            try database.run("DELETE FROM heads WHERE part = ?", part)
        }
        memory.expired[partition] = nil
        damage = damage.filter { $0.lane.partition != partition }
        try database.run("INSERT OR REPLACE INTO holdings VALUES (?, 1)", part)
        let positions = try database.query(
            "SELECT position FROM by_scope s CROSS JOIN records r USING (position) WHERE s.part = ? LIMIT ?", part,
            .of(freshBudget.rowCount)
        ) { $0.integer(0) }
        guard try !removeRows(at: positions) else { return false }
        let statements: [StaticString] = [
            "DELETE FROM by_lane WHERE part = ?", "DELETE FROM by_scope WHERE part = ?",
            "DELETE FROM entry_spans WHERE part = ?", "DELETE FROM overwritten WHERE part = ?",
            "DELETE FROM unswept WHERE part = ?", "DELETE FROM holdings WHERE part = ?",
            "DELETE FROM expired_entries WHERE part = ?",
        ]
        for statement in statements { try database.run(statement, part) }
        try removeFromInventory(partition)
        memory.deletions = memory.deletions.filter { $0.partition != partition }
        return true
    }

    private func returnFreePages() throws -> Bool {
        let free = try database.first("PRAGMA freelist_count") { $0.integer(0) } ?? 0
        let budget = freshBudget
        let surplus = free - budget.sparePageCount
        guard surplus > 0 else { return false }
        try database.execute("PRAGMA incremental_vacuum(\(min(surplus, budget.returnedPageCount)))")
        return surplus > budget.returnedPageCount
    }
}
