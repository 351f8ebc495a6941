import TocsinReplication
import TocsinSQLite

/// What is known of the table `waiting_keys`, which holds in memory what `by_key` has yet to be given.
///
/// Names that are hashes, as those of incidents are, fall all over `by_key`, so that in a large file each would have a
/// page written for itself. They therefore wait until there are many, and are then filed in their order, which gives
/// each page several. Every read by key looks in both tables.
///
/// While keys wait, `key_progress` says up to which position `by_key` is whole. A start takes the rest from the rows.
struct WaitingKeys {
    /// One pass through the names. When it ends, `by_key` is whole up to the position at which it began.
    struct Sweep {
        let position: Int64
        var name = ""
    }

    /// With this many waiting, as many are filed as are added.
    static let limit = 65_536
    /// The keys of a shorter tail are filed at once, since the store is not busy.
    static let leastTailCount = 1024
    /// A tail's names are scattered if, on average, fewer than this many begin with the same two bytes.
    static let clusterSize = 16
    /// How many are filed in one step of tidying.
    static let stepCount = 4096

    var count = 0
    var sweep: Sweep?
    /// Keys have been added since the last step of tidying.
    var isGrowing = false
}

extension RecordStore {
    func prepareWaitingKeys() throws {
        try database.execute(
            """
            CREATE TEMP TABLE IF NOT EXISTS waiting_keys (
                name TEXT, scope BLOB, kind INTEGER, part INTEGER, position INTEGER,
                PRIMARY KEY (name, scope, kind, part, position)) WITHOUT ROWID
            """)
        hasKeyProgress = try Self.hasKeyProgress(database)
        guard let position = try Self.lastPositionWithWholeKeys(in: database) else { return }
        try database.run(
            """
            INSERT OR IGNORE INTO waiting_keys SELECT name, scope, kind, part, position FROM records r
            WHERE position > ? AND position <= (SELECT indexed_through FROM progress) AND standing != 3
                AND NOT EXISTS (SELECT 1 FROM by_key i WHERE (i.name, i.scope, i.kind, i.part, i.position)
                    = (r.name, r.scope, r.kind, r.part, r.position))
            """, .integer(position))
    }

    /// Nil if `by_key` has the keys of all indexed rows.
    static func lastPositionWithWholeKeys(in database: Database) throws -> Int64? {
        guard try hasKeyProgress(database) else { return nil }
        return try database.first("SELECT whole_through FROM key_progress") { $0.integer(0) }
    }

    func countWaitingKeys() throws -> Int {
        Int(try database.first("SELECT count(*) FROM waiting_keys") { $0.integer(0) } ?? 0)
    }

    /// It changes no more pages of the file than the tail has rows, which is what the disk has room for.
    func addTailToKeys() throws {
        let start = SQLValue.integer(memory.indexedThrough)
        guard hasKeyProgress, isTailScattered else {
            return try database.run(
                """
                INSERT OR IGNORE INTO by_key
                SELECT name, scope, kind, part, position FROM records WHERE position > ? AND standing != 3
                """, start)
        }
        if memory.waitingKeys.count >= waitingKeyLimit { try fileWaitingKeys(count: memory.tail.count) }
        try database.run("INSERT OR IGNORE INTO key_progress VALUES (1, ?)", start)
        try database.run(
            """
            INSERT OR IGNORE INTO waiting_keys
            SELECT name, scope, kind, part, position FROM records WHERE position > ? AND standing != 3
            """, start)
        memory.waitingKeys.count += Int(database.changeCount)
        memory.waitingKeys.isGrowing = true
    }

    /// Takes one step, unless keys are still coming or the disk is short of room.
    func fileWaitingKeysIfCalm() throws {
        let wasGrowing = memory.waitingKeys.isGrowing
        memory.waitingKeys.isGrowing = false
        guard !wasGrowing, roomKeeper?.isTight != true, hasKeyProgress,
            try Self.lastPositionWithWholeKeys(in: database) != nil
        else { return }
        try transaction(flushed: false) { try fileWaitingKeys(count: WaitingKeys.stepCount) }
    }

    /// Makes `by_key` whole, as far as the disk has room, so that whoever opens the file next has nothing to look for.
    func fileAllWaitingKeys() throws {
        try refreshMemory()
        for _ in 0..<(memory.waitingKeys.count + WaitingKeys.stepCount - 1) / WaitingKeys.stepCount {
            guard roomKeeper?.isTight != true else { return }
            memory.waitingKeys.sweep = nil
            try transaction(flushed: false) { try fileWaitingKeys(count: WaitingKeys.stepCount) }
        }
    }

    private static func hasKeyProgress(_ database: Database) throws -> Bool {
        try database.first("SELECT 1 FROM sqlite_master WHERE name = 'key_progress'") { _ in true } ?? false
    }

    private var isTailScattered: Bool {
        guard memory.tail.count >= WaitingKeys.leastTailCount else { return false }
        var beginnings: Set<Int> = []
        for key in memory.tail.keys { beginnings.insert(key.key.name.utf8.prefix(2).reduce(0) { $0 << 8 | Int($1) }) }
        return beginnings.count * WaitingKeys.clusterSize > memory.tail.count
    }

    /// Files the sweep's next keys, and any others that have the last one's name.
    private func fileWaitingKeys(count: Int) throws {
        var sweep = memory.waitingKeys.sweep ?? WaitingKeys.Sweep(position: memory.indexedThrough)
        let first = SQLValue.text(sweep.name)
        let lastName = try database.first(
            "SELECT name FROM waiting_keys WHERE name >= ? ORDER BY name LIMIT 1 OFFSET ?", first, .of(count - 1)
        ) { $0.text(0) }
        // To SQLite, any blob comes after every text.
        let last = lastName.map(SQLValue.text) ?? .blob([0xFF])
        try database.run(
            "INSERT OR IGNORE INTO by_key SELECT * FROM waiting_keys WHERE name BETWEEN ? AND ?", first, last)
        try database.run("DELETE FROM waiting_keys WHERE name BETWEEN ? AND ?", first, last)
        memory.waitingKeys.count -= Int(database.changeCount)
        if memory.waitingKeys.count == 0 {
            try database.run("DELETE FROM key_progress")
            memory.waitingKeys.sweep = nil
        } else if let lastName {
            sweep.name = lastName
            memory.waitingKeys.sweep = sweep
        } else {
            try database.run("UPDATE key_progress SET whole_through = ?", .integer(sweep.position))
            memory.waitingKeys.sweep = nil
        }
    }
}
