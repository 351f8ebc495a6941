import TocsinReplication
import TocsinSQLite

// Reads for peers.
extension RecordStore {
    /// A batch ends once it has passed over this many bytes of rows, such as those of a topic that has just been deleted.
    static let skippedByteLimit = 1 << 20

    /// A damaged record is passed on as its place alone. The peer then asks the other replicas for it.
    func batches(after positions: [LanePosition]) throws -> [Batch] {
        var batches: [Batch] = []
        var budget = ReplicaLimits.fetchBytes
        for position in positions where budget > 0 {
            let lane = position.lane
            let head = memory.heads[lane.partition]?[lane.origin] ?? 0
            guard head > position.sequence else { continue }
            var batch = Batch(lane: lane, after: position.sequence, through: head, records: [])
            try fill(&batch, budget: budget) { _ in true }
            batch.expiredByScope = try expiredByScope(in: batch)
            batch.expiredThrough = batch.lastAbsence
            budget -= batch.byteCount
            batches.append(batch)
        }
        return batches
    }

    /// Reads the records that are neither overwritten, deleted, expired nor damaged.
    func liveRecords(in stretch: Stretch) throws -> Batch {
        func read() throws -> Batch {
            var batch = Batch(lane: stretch.lane, after: stretch.after, through: stretch.through, records: [])
            try fill(&batch, budget: ReplicaLimits.fetchBytes) { row in
                row.state != .overwritten && !row.record.hasExpired(by: stretch.time)
            }
            return batch
        }
        try refreshMemory()
        // Most lanes ended with an earlier process, and an audit of those need not have a flood indexed in small parts.
        return memory.tailLanes.contains(stretch.lane) ? try withIndexes(read) : try read()
    }

    /// Reads a batch's records, and ends the batch early when they exceed the budget.
    private func fill(_ batch: inout Batch, budget: Int, keeping isKept: (RecordRow) -> Bool) throws {
        invariant(isFullyIndexed || !memory.tailLanes.contains(batch.lane), "a batch leaves out no row of its stretch")
        var budget = budget
        var skippedByteCount = 0
        try database.forEach(
            """
            SELECT r.*, l.sequence, l.scope, l.kind, l.stamp FROM by_lane l LEFT JOIN records r ON r.position = l.position
            WHERE l.part = ? AND l.origin = ? AND l.sequence > ? AND l.sequence <= ? ORDER BY l.sequence
            """, .of(batch.lane.partition), .of(batch.lane.origin), .integer(batch.after), .integer(batch.through)
        ) { columns in
            let row = RecordRow(columns)
            let position = LanePosition(batch.lane, columns.integer(12))
            if !row.isIntact {
                noteDamage(at: position)
                batch.damaged.append(DamagedRecord(dot: position.dot, label: Self.label(in: columns, from: 13)))
            } else if isKept(row), !isDeleted(row.record.key, in: row.partition) {
                batch.records.append(row.record)
            } else {
                skippedByteCount += row.record.byteCount
                guard skippedByteCount >= Self.skippedByteLimit else { return true }
                batch.through = position.sequence
                return false
            }
            budget -= row.record.byteCount
            if budget <= 0 { batch.through = position.sequence }
            return budget > 0
        }
    }
}
