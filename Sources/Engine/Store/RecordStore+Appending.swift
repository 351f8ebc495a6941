import TocsinReplication
import TocsinSQLite

extension RecordStore {
    func commit(_ commit: Commit) throws -> [CommittedBatch] {
        if commit.isProbe { try checkRoom() }
        if !commit.repairs.isEmpty || unindexedCount >= Self.tailLimit { try indexTail() }
        return try transaction(flushed: true) {
            if commit.isProbe { try database.run("UPDATE progress SET agreed_time = agreed_time + 1") }
            for partition in commit.nowWhole {
                try database.run("INSERT OR REPLACE INTO holdings VALUES (?, 0)", .of(partition))
            }
            return try commit.batches.map(append) + commit.repairs.compactMap(repair)
        }
    }

    private func append(_ batch: Batch) throws -> CommittedBatch {
        let (partition, origin) = (batch.lane.partition, batch.lane.origin)
        let head = memory.heads[partition]?[origin] ?? 0
        guard batch.after <= head else { throw StoreError.inconsistent("a batch starts beyond its lane's head") }
        var kept: [StoredRecord] = []
        for record in batch.records where !isDeleted(record.key, in: partition) {
            // A commit that was reported as failed may have been stored after all.
            let isStored = record.dot.sequence <= head
            kept.append(isStored ? try withRivals(record, in: partition) : try insert(record, into: partition))
        }
        memory.heads[partition, default: Heads()].advance(to: Dot(origin, batch.through))
        let skipsExpired = batch.expiredThrough > head
        if skipsExpired { memory.expired[partition, default: Heads()].advance(to: Dot(origin, batch.expiredThrough)) }
        if skipsExpired || kept.last?.record.dot.sequence != batch.through { try saveHead(of: batch.lane) }
        return CommittedBatch(partition: partition, records: kept, skipsExpired: skipsExpired, isRepair: false)
    }

    /// Stores those of a peer's records that this node lacks for no good reason.
    private func repair(_ batch: Batch) throws -> CommittedBatch? {
        let partition = batch.lane.partition
        var kept: [StoredRecord] = []
        for record in batch.records where !isDeleted(record.key, in: partition) {
            guard memory.heads[partition]?.covers(record.dot) == true else { continue }
            let versions = try occupants(of: Slot(partition: partition, key: record.key)).map(\.version)
            let isEntry = record.key.kind.keeping == .entry
            guard !versions.contains(where: { isEntry ? $0 == record.version : $0 >= record.version }) else { continue }
            kept.append(try insert(record, into: partition))
        }
        return kept.isEmpty
            ? nil : CommittedBatch(partition: partition, records: kept, skipsExpired: false, isRepair: true)
    }

    private func insert(_ record: Record, into partition: Partition) throws -> StoredRecord {
        let slot = Slot(partition: partition, key: record.key)
        let isEntry = record.key.kind.keeping == .entry
        let rivals = try occupants(of: slot).filter { !isEntry || $0.overlaps(record) }
        memory.lastPosition += 1
        let newcomer = Occupant(position: memory.lastPosition, version: record.version, expiry: record.expiry)
        let standing = isEntry ? try pair(with: rivals) : try contest(slot, newcomer: newcomer, holders: rivals)
        try database.run(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            .integer(newcomer.position), .of(partition), .of(record.dot.origin), .integer(record.dot.sequence),
            .of(record.key.scope), .of(record.key.kind), .text(record.key.name), .of(record.stamp),
            record.expiry.map(SQLValue.integer) ?? .null, .integer(standing.rawValue),
            .integer(record.checksum(in: partition)), .blob(record.value))
        if standing != .overwritten { memory.tail[slot, default: []].append(newcomer) }
        if record.key.kind == .deletion, memory.deletions.insert(slot).inserted {
            try database.run("INSERT OR IGNORE INTO unswept VALUES (?, ?)", .of(partition), .of(record.key.scope))
        }
        return StoredRecord(record, rivals: rivals.map(\.version))
    }

    /// Twins both stay until they expire, so that a reader who has either can be spared the other.
    private func pair(with twins: [Occupant]) throws -> RowStanding {
        for twin in twins {
            try database.run(
                "UPDATE records SET standing = 1 WHERE position = ? AND standing = 0", .integer(twin.position))
        }
        return twins.isEmpty ? .alone : .repeated
    }

    private func contest(_ slot: Slot, newcomer: Occupant, holders: [Occupant]) throws -> RowStanding {
        if let winner = holders.first(where: { $0.version > newcomer.version }) {
            try noteOverwritten(newcomer, by: winner, in: slot.partition)
            return .overwritten
        }
        for loser in holders {
            try noteOverwritten(loser, by: newcomer, in: slot.partition)
            try database.run("UPDATE records SET standing = 3 WHERE position = ?", .integer(loser.position))
            if loser.position <= memory.indexedThrough { try unindexKey(slot, position: loser.position) }
        }
        memory.tail[slot] = nil
        return .alone
    }

    private func noteOverwritten(_ loser: Occupant, by winner: Occupant, in partition: Partition) throws {
        try database.run(
            "INSERT OR REPLACE INTO overwritten VALUES (?, ?, ?, ?)", .of(partition), .integer(loser.position),
            .of(winner.version.dot.origin), .integer(winner.version.dot.sequence))
    }

    func saveHead(of lane: Lane) throws {
        try database.run(
            "INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?)", .of(lane.origin), .of(lane.partition),
            .integer(memory.heads[lane.partition]?[lane.origin] ?? 0),
            .integer(memory.expired[lane.partition]?[lane.origin] ?? 0))
    }
}
