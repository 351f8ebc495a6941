import TocsinReplication
import TocsinSQLite

extension RecordStore {
    func commit(_ commit: Commit) throws -> [CommittedBatch] {
        let tailLimit = roomKeeper?.isTight == true ? Self.tightTailLimit : Self.tailLimit
        if !commit.repairs.isEmpty || !commit.writeOffs.isEmpty || unindexedCount >= tailLimit { try indexTail() }
        try roomKeeper?.admit(commit)
        let committed = try transaction(flushed: true) {
            if commit.isProbe { try database.run("UPDATE progress SET agreed_time = agreed_time + 1") }
            for partition in commit.nowWhole {
                try database.run("INSERT OR REPLACE INTO holdings VALUES (?, 0)", .of(partition))
            }
            // Rows can be removed only while all are indexed, so this comes before anything is appended.
            for batch in commit.repairs {
                for record in batch.records {
                    try removeDamagedRecord(at: LanePosition(batch.lane, record.dot.sequence))
                }
            }
            let writeOffs = try commit.writeOffs.compactMap(writeOff)
            let start = memory.lastPosition
            let stored = try writeOffs + commit.batches.map(append) + commit.repairs.compactMap(repair)
            try addLookups(of: stored, after: start)
            return stored
        }
        roomKeeper?.wasFull = false
        return committed
    }

    private func append(_ batch: Batch) throws -> CommittedBatch {
        let partition = batch.lane.partition
        let origin = batch.lane.origin
        let head = memory.heads[partition]?[origin] ?? 0
        guard batch.after <= head else { throw StoreError.inconsistent("a batch starts beyond its lane's head") }
        var kept: [StoredRecord] = []
        for record in batch.records where !isDeleted(record.key, in: partition) {
            // A commit that was reported as failed may have been stored after all.
            let isStored = record.dot.sequence <= head
            kept.append(isStored ? try withRivals(record, in: partition) : try insert(record, into: partition))
        }
        // In the tail, a lane has a row for each number. Any that is missing there has therefore vanished.
        let hasHoles = kept.count != batch.through - batch.after
        if hasHoles, !isFullyIndexed { try addTailToIndexes() }
        memory.heads[partition, default: Heads()].advance(to: Dot(origin, batch.through))
        let skipsExpired = batch.expiredThrough > head
        if skipsExpired { try noteExpired(in: batch, after: head) }
        let damaged = batch.damaged.filter { $0.dot.sequence > head }
        for record in damaged { try keepPlace(of: record, in: partition) }
        if !kept.isEmpty { memory.tailLanes.insert(batch.lane) }
        if skipsExpired || hasHoles { try saveHead(of: batch.lane) }
        var committed = CommittedBatch(partition: partition, records: kept, skipsExpired: skipsExpired, isRepair: false)
        committed.damaged = damaged
        return committed
    }

    /// Stores a peer's records that are under this node's heads and missing here, unless overwritten or deleted.
    private func repair(_ batch: Batch) throws -> CommittedBatch? {
        let partition = batch.lane.partition
        var kept: [StoredRecord] = []
        for record in batch.records where !isDeleted(record.key, in: partition) {
            guard memory.heads[partition]?.covers(record.dot) == true else { continue }
            let versions = try rowVersions(of: PartitionKey(partition: partition, key: record.key)).map(\.version)
            let isEntry = record.key.kind.keeping == .entry
            guard !versions.contains(where: { isEntry ? $0 == record.version : $0 >= record.version }) else { continue }
            kept.append(try insert(record, into: partition))
        }
        guard !kept.isEmpty else { return nil }
        // These rows are under their lane's saved head, where only the index can tell that one has vanished.
        try addTailToIndexes()
        return CommittedBatch(partition: partition, records: kept, skipsExpired: false, isRepair: true)
    }

    private func insert(_ record: Record, into partition: Partition) throws -> StoredRecord {
        invariant(database.isInTransaction, "rows and the memory of them change together, in a transaction")
        let partitionKey = PartitionKey(partition: partition, key: record.key)
        let isEntry = record.key.kind.keeping == .entry
        let rivals = try rowVersions(of: partitionKey).filter { !isEntry || $0.overlaps(record) }
        memory.lastPosition += 1
        let newcomer = RowVersion(position: memory.lastPosition, version: record.version, expiry: record.expiry)
        let state =
            isEntry ? try markTwins(rivals) : try resolveConflict(partitionKey, newcomer: newcomer, holders: rivals)
        try database.run(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            .integer(newcomer.position), .of(partition), .of(record.dot.origin), .integer(record.dot.sequence),
            .of(record.key.scope), .of(record.key.kind), .text(record.key.name), .of(record.stamp),
            record.expiry.map(SQLValue.integer) ?? .null, .integer(state.rawValue),
            .integer(record.checksum(in: partition)), .blob(record.value))
        countAdded(record, at: newcomer.position)
        tailLabels.append(TailLabel(of: record, in: partition))
        if state != .overwritten { memory.tail[partitionKey, default: []].append(newcomer) }
        if record.key.kind == .deletion, memory.deletions.insert(partitionKey).inserted {
            try database.run("INSERT OR IGNORE INTO unswept VALUES (?, ?)", .of(partition), .of(record.key.scope))
        }
        var stored = StoredRecord(record, rivals: rivals.map(\.version))
        stored.formerValue = try formerValue(of: partitionKey, heldBy: rivals)
        return stored
    }

    /// Marks a new entry's twins, and returns the new entry's state. All of them stay until they expire, so that a
    /// reader who has one can skip the others.
    private func markTwins(_ twins: [RowVersion]) throws -> RowState {
        for twin in twins {
            try database.run(
                "UPDATE records SET standing = 1 WHERE position = ? AND standing = 0", .integer(twin.position))
        }
        return twins.isEmpty ? .alone : .laterTwin
    }

    /// Marks the losing versions of a register as overwritten, and returns the new version's state.
    private func resolveConflict(_ partitionKey: PartitionKey, newcomer: RowVersion, holders: [RowVersion]) throws
        -> RowState
    {
        if let winner = holders.first(where: { $0.version > newcomer.version }) {
            try noteOverwritten(newcomer, by: winner, in: partitionKey.partition)
            return .overwritten
        }
        for loser in holders {
            try noteOverwritten(loser, by: newcomer, in: partitionKey.partition)
            try database.run("UPDATE records SET standing = 3 WHERE position = ?", .integer(loser.position))
            if loser.position <= memory.indexedThrough { try unindexKey(partitionKey, position: loser.position) }
        }
        memory.tail[partitionKey] = nil
        return .alone
    }

    private func noteOverwritten(_ loser: RowVersion, by winner: RowVersion, in partition: Partition) throws {
        try database.run(
            "INSERT OR REPLACE INTO overwritten VALUES (?, ?, ?, ?)", .of(partition), .integer(loser.position),
            .of(winner.version.dot.origin), .integer(winner.version.dot.sequence))
    }

    func saveHead(of lane: Lane) throws {
        invariant(database.isInTransaction, "heads are saved in the transaction that moves them")
        try database.run(
            "INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?)", .of(lane.origin), .of(lane.partition),
            .integer(memory.heads[lane.partition]?[lane.origin] ?? 0),
            .integer(memory.expired[lane.partition]?[lane.origin] ?? 0))
    }
}
