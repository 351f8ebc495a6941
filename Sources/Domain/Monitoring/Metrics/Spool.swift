import Glibc
import TocsinSQLite

/// Lines that wait to be forwarded, oldest first, in a SQLite file of their own. Calls block.
///
/// `@unchecked Sendable`: its owner makes every call on one thread.
final class Spool: @unchecked Sendable {
    struct Batch: Sendable {
        let user: String
        let lines: [UInt8]
    }

    /// The oldest batches, joined.
    struct Request: Sendable {
        let lines: [UInt8]
        let lastID: Int64
    }

    private(set) var byteCount = 0
    private let path: String
    private let byteLimit: Int
    private var opened: Database?

    /// The file is opened when it is first needed, so that no fault of it keeps a node from starting.
    init(path: String, byteLimit: Int) {
        self.path = path
        self.byteLimit = byteLimit
    }

    /// Flushes the batches to the disk. Returns how many bytes of the oldest were dropped to stay within the limit.
    func append(_ batches: [Batch]) throws -> Int {
        try withDatabase { database in
            var total = byteCount + batches.reduce(0) { $0 + $1.lines.count }
            var droppedCount = 0
            try database.transaction {
                // Room is made first, so that the file does not outgrow the limit meanwhile.
                while total > byteLimit, let oldest = try Self.oldestSize(in: database) {
                    try database.run("DELETE FROM batches WHERE id = ?", .integer(oldest.id))
                    total -= oldest.byteCount
                    droppedCount += oldest.byteCount
                }
                for batch in batches {
                    try database.run("INSERT INTO batches VALUES (NULL, ?, ?)", .text(batch.user), .blob(batch.lines))
                }
            }
            byteCount = total
            return droppedCount
        }
    }

    /// The oldest batch, with as many of the same user's directly after it as fit the limit. They stay in the spool.
    func oldest(joinedUpTo limit: Int) throws -> Request? {
        try withDatabase { database in
            var user: String?
            var lines: [UInt8] = []
            var lastID: Int64?
            try database.forEach("SELECT id, user, length(lines), lines FROM batches ORDER BY id") { row in
                if let user, user != row.text(1) || lines.count + Int(row.integer(2)) > limit { return false }
                user = row.text(1)
                lines += row.blob(3)
                lastID = row.integer(0)
                return true
            }
            return lastID.map { Request(lines: lines, lastID: $0) }
        }
    }

    func remove(through id: Int64) throws {
        try withDatabase { database in
            let removedCount = try Self.byteCount(through: id, in: database)
            try database.run("DELETE FROM batches WHERE id <= ?", .integer(id))
            byteCount -= removedCount
        }
    }

    func close() { opened = nil }

    /// A damaged file is given up, so that later points are forwarded again.
    private func withDatabase<Value>(_ work: (Database) throws -> Value) throws -> Value {
        do {
            return try work(try opened ?? open())
        } catch let error as SQLiteError where error.isCorruption {
            close()
            byteCount = 0
            for part in ["-wal", "-shm", ""] { unlink(path + part) }
            throw error
        }
    }

    private func open() throws -> Database {
        // SQLite would make the file readable by everyone.
        let file = Glibc.open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
        if file >= 0 { Glibc.close(file) }
        let database = try Database(path: path, mode: .readWriteCreate)
        // An id is never used again, since a request that is under way may name one that has been dropped.
        try database.execute(
            """
            PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA journal_size_limit = 4194304;
            CREATE TABLE IF NOT EXISTS batches (
                id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, lines BLOB NOT NULL);
            """)
        byteCount = try Self.byteCount(through: .max, in: database)
        opened = database
        return database
    }

    private static func oldestSize(in database: Database) throws -> (id: Int64, byteCount: Int)? {
        try database.first("SELECT id, length(lines) FROM batches ORDER BY id") { ($0.integer(0), Int($0.integer(1))) }
    }

    private static func byteCount(through id: Int64, in database: Database) throws -> Int {
        try database.first("SELECT sum(length(lines)) FROM batches WHERE id <= ?", .integer(id)) { Int($0.integer(0)) }
            ?? 0
    }
}
