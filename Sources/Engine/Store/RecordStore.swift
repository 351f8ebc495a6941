import TocsinReplication
import TocsinSQLite

/// One node's records in one SQLite file. Calls block, and belong on a single thread.
package final class RecordStore {
    /// What is kept in memory about the file. After a failed transaction it is read anew.
    struct Memory {
        var heads: [Partition: Heads] = [:]
        /// The last entry of each lane that is known to have expired.
        var expired: [Partition: Heads] = [:]
        var deletions: Set<PartitionKey> = []
        /// What `by_key` will hold for the rows that are not indexed yet.
        var tail: [PartitionKey: [RowVersion]] = [:]
        /// The lanes of those rows.
        var tailLanes: Set<Lane> = []
        var waitingKeys = WaitingKeys()
        var indexedThrough: Int64 = 0
        var lastPosition: Int64 = 0
        var agreedTime: UnixMilliseconds = 0
    }

    let database: Database
    let log: WriteAheadLog
    /// Nil for a store whose connection is to stay its only one.
    private(set) var filePath: String?
    /// Serves the registers that `contents` has last returned.
    package internal(set) var registerReader: RegisterReader?
    var lookups = LookupTerms()
    var memory = Memory()
    /// What each row that is not indexed yet holds, in case it vanishes. Unlike `memory`, this outlasts a failure.
    var tailLabels: [TailLabel] = []
    /// The damaged records that reads have come across, up to `listedDamageLimit`.
    var damage: Set<LanePosition> = []
    /// The uptime before which the search index is not merged again.
    var nextMergeTime = Duration.zero
    package let gauge = StorageGauge()
    /// The gauge includes the rows up to this position.
    var countedThrough: Int64 = 0
    /// The owners whose saved usage the open transaction lowers.
    var ownersWithRemovals: Set<Scope> = []
    /// What the open transaction adds to each owner's use.
    var uncommittedUsage: [Scope: Int] = [:]
    var roomKeeper: RoomKeeper?
    /// False if the file had no room for that table when it was opened. No keys wait then.
    var hasKeyProgress = false
    var waitingKeyLimit = WaitingKeys.limit
    private var isMemoryStale = true
    private var flushesCommits = true

    /// Told of every failure of `perform`, which itself answers with an outcome rather than throwing.
    package var onFailure: (any Error) -> Void = { _ in }

    /// Opens or creates the file. `:memory:` gives a store that lasts as long as this object.
    package convenience init(path: String) throws {
        // Even closing a writable connection can change a file, so a newer one is turned away by a reader.
        if let reader = try? Database(path: path, mode: .readOnly) { _ = try Schema.check(reader, path: path) }
        try self.init(Database(path: path, mode: .readWriteCreate), path: path)
        if path != ":memory:" { filePath = path }
    }

    /// Uses an open database, such as one that `copy(to:)` has filled. `path` names it in errors.
    package init(_ database: Database, path: String) throws {
        self.database = database
        log = WriteAheadLog(writer: database)
        try Schema.prepare(database, path: path)
        try prepareExpiredEntries()
        DerivedTables.prepare(database)
        try prepareWaitingKeys()
        loadUsageProgress()
        try refreshMemory()
    }

    /// Replaces everything in `destination` with this store's present state.
    package func copy(to destination: Database) throws { try database.copy(to: destination) }

    package func close() {
        try? fileAllWaitingKeys()
        registerReader?.close()
        log.close()
        database.close()
    }

    /// Reads what a replica needs at its start. From then on, the store keeps up the terms of `lookups`.
    package func contents(lookups: LookupTerms = [:], cacheBytes: Int = Registers.defaultCacheBytes) throws
        -> StoreContents
    {
        try loadMemory()
        var contents = StoreContents()
        contents.heads = memory.heads
        contents.lastAgreedTime = memory.agreedTime
        try database.forEach("SELECT part, is_dropping FROM holdings") { row in
            guard let partition = Partition(index: row.integer(0)) else { return true }
            if row.integer(1) == 0 { contents.whole.insert(partition) } else { contents.dropping.insert(partition) }
            return true
        }
        contents.registers = try openRegisters(lookups: lookups, cacheBytes: cacheBytes, dropping: contents.dropping)
        return contents
    }

    package func perform(_ request: StoreRequest) -> StoreOutcome {
        switch request {
        case .commit(let commit):
            do {
                return .committed(try self.commit(commit))
            } catch {
                onFailure(error)
                return .commitFailed(reason: (error as? SQLiteError)?.message ?? "\(error)")
            }
        case .fetch(let positions, let link):
            return .fetched(attempt { try withIndexes { try batches(after: positions) } } ?? [], for: link)
        case .tidy(let order):
            var result = attempt { try tidy(order) }
            result?.damaged = damage.sorted()
            return .tidied(result)
        case .listDirectory(let query):
            return .listed(attempt { try history(query, in: .directory, at: 0) })
        case .inspect(let stretch, let purpose):
            return .inspected(attempt { try liveRecords(in: stretch) }, time: stretch.time, purpose: purpose)
        }
    }

    /// Runs a transaction. One that is not flushed may be lost with the machine, along with later unflushed ones.
    func transaction<Result>(flushed: Bool, _ body: () throws -> Result) throws -> Result {
        invariant(!database.isInTransaction, "transactions do not nest")
        try refreshMemory()
        if flushed != flushesCommits {
            try database.execute(flushed ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL")
            flushesCommits = flushed
        }
        isMemoryStale = true
        let heads = memory.heads
        let lastPosition = memory.lastPosition
        let tailLanes = memory.tailLanes
        let labelCount = tailLabels.count
        do {
            let result = try measuring(isCommit: flushed) { try database.transaction(body) }
            isMemoryStale = false
            log.review()
            if isFullyIndexed { tailLabels.removeAll(keepingCapacity: true) }
            return result
        } catch {
            memory.heads = heads
            memory.lastPosition = lastPosition
            memory.tailLanes = tailLanes
            tailLabels.removeLast(tailLabels.count - labelCount)
            throw error
        }
    }

    func refreshMemory() throws {
        if isMemoryStale { try loadMemory() }
    }

    func isDeleted(_ key: RecordKey, in partition: Partition) -> Bool {
        !memory.deletions.isEmpty
            && key.deletions.contains { memory.deletions.contains(PartitionKey(partition: partition, key: $0)) }
    }

    private func attempt<Result>(_ work: () throws -> Result) -> Result? {
        do {
            return try work()
        } catch {
            onFailure(error)
            return nil
        }
    }

    private func loadMemory() throws {
        var loaded = Memory()
        let progress = try database.first("SELECT indexed_through, agreed_time FROM progress") {
            (indexedThrough: $0.integer(0), agreedTime: $0.integer(1))
        }
        guard let progress else { throw StoreError.inconsistent("its progress row is missing") }
        loaded.indexedThrough = progress.indexedThrough
        loaded.agreedTime = progress.agreedTime
        loaded.waitingKeys.count = try countWaitingKeys()
        loaded.lastPosition = loaded.indexedThrough
        try database.forEach("SELECT part, origin, sequence, expired_through FROM heads") { row in
            guard let partition = Partition(index: row.integer(0)) else { return true }
            let origin = Origin(rawValue: row.integer(1))
            loaded.heads[partition, default: Heads()][origin] = row.integer(2)
            loaded.expired[partition, default: Heads()][origin] = row.integer(3)
            return true
        }
        let lacksLabels = tailLabels.isEmpty
        // The heads of the tail are in its rows, so a commit need not write them a second time.
        try database.forEach("SELECT * FROM records WHERE position > ?", .integer(loaded.indexedThrough)) { columns in
            let row = RecordRow(columns)
            loaded.lastPosition = row.position
            if lacksLabels { tailLabels.append(TailLabel(of: row.record, in: row.partition)) }
            loaded.tailLanes.insert(Lane(row.partition, row.record.dot.origin))
            loaded.heads[row.partition, default: Heads()].advance(to: row.record.dot)
            guard row.state != .overwritten else { return true }
            loaded.tail[PartitionKey(partition: row.partition, key: row.record.key), default: []]
                .append(RowVersion(position: row.position, version: row.record.version, expiry: row.record.expiry))
            return true
        }
        // A row that has gone missing must not take back heads that the replica has been told are flushed.
        loaded.heads.merge(memory.heads) { $0.union($1) }
        loaded.lastPosition = max(loaded.lastPosition, memory.lastPosition)
        loaded.tailLanes.formUnion(memory.tailLanes)
        try database.forEach("SELECT * FROM records WHERE kind < 64 AND kind = 0") { columns in
            let row = RecordRow(columns)
            if row.isIntact { loaded.deletions.insert(PartitionKey(partition: row.partition, key: row.record.key)) }
            return true
        }
        memory = loaded
        isMemoryStale = false
    }
}
