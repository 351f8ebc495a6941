import TocsinReplication
import TocsinSQLite

// `expired_entries` has each scope's last expired entry in each lane, so that a reader is told only of its own gaps. One
// that is filed under `Scope.cluster` may have been anybody's. `heads.expired_through` is the greatest of a lane's.
extension RecordStore {
    /// Adds the table to a file that 1.0.0 wrote, and files what 1.0.0 has expired as anybody's. A file that cannot be
    /// written gets the table in memory.
    func prepareExpiredEntries() throws {
        func statements(creating table: String) -> String {
            """
            CREATE \(table) IF NOT EXISTS expired_entries (
                part INTEGER, origin INTEGER, scope BLOB, sequence INTEGER NOT NULL,
                PRIMARY KEY (part, origin, scope)) WITHOUT ROWID;
            INSERT OR REPLACE INTO expired_entries SELECT part, origin, zeroblob(16), expired_through FROM heads h
            WHERE expired_through >
                (SELECT ifnull(max(sequence), 0) FROM expired_entries WHERE part = h.part AND origin = h.origin);
            """
        }
        do {
            try database.execute(statements(creating: "TABLE"))
        } catch {
            try database.execute(statements(creating: "TEMP TABLE"))
        }
    }

    /// The lane's head must be saved in the same transaction.
    func noteExpired(_ position: LanePosition, of scope: Scope) throws {
        try database.run(
            "INSERT INTO expired_entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET sequence = max(sequence, ?4)",
            .of(position.lane.partition), .of(position.lane.origin), .of(scope), .integer(position.sequence))
        memory.expired[position.lane.partition, default: Heads()].advance(to: position.dot)
    }

    /// Notes the entries beyond this store's head that expired before a batch was read.
    func noteExpired(in batch: Batch, after head: Int64) throws {
        for (scope, sequence) in batch.expiredByScope where sequence > head {
            try noteExpired(LanePosition(batch.lane, sequence), of: scope)
        }
        // A peer that runs 1.0.0 does not say whose they were.
        if batch.expiredThrough > batch.lastAbsence {
            try noteExpired(LanePosition(batch.lane, batch.expiredThrough), of: .cluster)
        }
    }

    /// For each scope with an expired entry after a batch's start, the last place in the batch where it may have had one.
    func expiredByScope(in batch: Batch) throws -> [Scope: Int64] {
        guard memory.expired[batch.lane.partition]?[batch.lane.origin] ?? 0 > batch.after else { return [:] }
        let rows = try database.query(
            "SELECT scope, sequence FROM expired_entries WHERE part = ? AND origin = ? AND sequence > ?",
            .of(batch.lane.partition), .of(batch.lane.origin), .integer(batch.after)
        ) { (Scope(bytes: $0.blob(0)), min($0.integer(1), batch.through)) }
        return Dictionary(rows, uniquingKeysWith: max)
    }

    /// The last expired entry that a query asks for, in each lane where its reader has not passed that.
    func expiredEntries(aheadOf query: ChangeQuery) throws -> Heads {
        let partition = query.scope.shard
        var found = Heads()
        for last in memory.expired[partition]?.dots ?? [] where !query.after.covers(last) {
            try database.forEach(
                """
                SELECT scope, sequence FROM expired_entries
                WHERE part = ?1 AND origin = ?2 AND scope BETWEEN ?3 AND ?4 AND sequence > ?5
                UNION ALL SELECT scope, sequence FROM expired_entries
                WHERE part = ?1 AND origin = ?2 AND scope = zeroblob(16) AND sequence > ?5
                """, .of(partition), .of(last.origin), .of(query.scope.extent.lowerBound),
                .of(query.scope.extent.upperBound), .integer(query.after[last.origin])
            ) { row in
                let scope = Scope(bytes: row.blob(0))
                let isAsked = query.items?.contains(scope) ?? true
                if scope == .cluster || (isAsked && !isDeleted(scope, in: partition)) {
                    found.advance(to: Dot(last.origin, row.integer(1)))
                }
                return true
            }
        }
        return found
    }

    func isDeleted(_ scope: Scope, in partition: Partition) -> Bool {
        [scope, scope.owner].contains {
            memory.deletions.contains(PartitionKey(partition: partition, key: RecordKey(.deletion, $0)))
        }
    }
}
