import TocsinReplication
import TocsinSQLite

// Reads for peers.
extension RecordStore {
    /// A batch ends once it has passed over this many bytes of rows, such as those of a topic that has just been deleted.
    static let skippedByteLimit = 1 << 20
    func batches(after positions: [LanePosition]) throws -> [Batch] {
        var batches: [Batch] = []
        var budget = ReplicaLimits.fetchBytes
        for position in positions where budget > 0 {
            let lane = position.lane
            let head = memory.heads[lane.partition]?[lane.origin] ?? 0
            guard head > position.sequence else { continue }
            var batch = Batch(lane: lane, after: position.sequence, through: head, records: [])
            // A damaged record is not passed on. The peer's audits get it from a replica that has it whole.
            var goneThrough = memory.expired[lane.partition]?[lane.origin] ?? 0
            try fill(&batch, budget: budget) { row in
                let isIntact = row.isIntact
                if !isIntact { goneThrough = max(goneThrough, row.record.dot.sequence) }
                return isIntact
            }
            batch.expiredThrough = min(goneThrough, batch.through)
            budget -= batch.byteCount
            batches.append(batch)
        }
        return batches
    }

    /// Reads the records that are neither overwritten, deleted nor expired, and removes those that are damaged.
    func liveRecords(in stretch: Stretch) throws -> Batch {
        try indexTail()
        var batch = Batch(lane: stretch.lane, after: stretch.after, through: stretch.through, records: [])
        var damaged: [RecordRow] = []
        try fill(&batch, budget: ReplicaLimits.fetchBytes) { row in
            let isIntact = row.isIntact
            if !isIntact { damaged.append(row) }
            return isIntact && row.state != .overwritten && !row.record.hasExpired(by: stretch.time)
        }
        if !damaged.isEmpty {
            onFailure(StoreError.inconsistent("\(damaged.count) records failed their checksums and were dropped"))
            try transaction(flushed: false) {
                for row in damaged {
                    try remove(row)
                    // No replica may have the record whole, so readers who have yet to pass it are told of a gap.
                    if noteRemovedEntry(row) { try saveHead(of: Lane(row.partition, row.record.dot.origin)) }
                }
            }
        }
        return batch
    }

    /// Reads a batch's records, and ends the batch early when they exceed the budget.
    private func fill(_ batch: inout Batch, budget: Int, keeping isKept: (RecordRow) -> Bool) throws {
        invariant(isFullyIndexed, "a batch leaves out no row of its stretch")
        var budget = budget
        var skippedByteCount = 0
        try database.forEach(
            """
            SELECT r.*, l.sequence FROM by_lane l CROSS JOIN records r USING (position)
            WHERE l.part = ? AND l.origin = ? AND l.sequence > ? AND l.sequence <= ? ORDER BY l.sequence
            """, .of(batch.lane.partition), .of(batch.lane.origin), .integer(batch.after), .integer(batch.through)
        ) { columns in
            let row = RecordRow(columns)
            guard isKept(row), !isDeleted(row.record.key, in: row.partition) else {
                skippedByteCount += row.record.byteCount
                guard skippedByteCount >= Self.skippedByteLimit else { return true }
                batch.through = columns.integer(12)
                return false
            }
            batch.records.append(row.record)
            budget -= row.record.byteCount
            if budget <= 0 { batch.through = columns.integer(12) }
            return budget > 0
        }
    }
}
