import TocsinSQLite

package enum StoreError: Error, CustomStringConvertible {
    case newerFormat(path: String, version: Int64)
    case foreignFile(path: String)
    case inconsistent(String)

    package var description: String {
        switch self {
        case .newerFormat(let path, let version):
            "\(path) has format \(version), and this Tocsin reads only up to \(Schema.formatVersion). "
                + "It was left untouched: run a newer Tocsin."
        case .foreignFile(let path):
            "\(path) is not a Tocsin database. It was left untouched: move it away, or choose another folder."
        case .inconsistent(let detail):
            "the store is inconsistent: \(detail)"
        }
    }
}

/// The database format.
///
/// A flushed commit only appends to `records`. The `by_…` tables index those rows later, thousands at a time and
/// without a flush, because a commit that updated them would dirty several scattered pages for every record.
/// `progress.indexed_through` tells where the unindexed tail begins, and changes in the same transaction as they do.
/// The `search_…` tables follow further behind, when the store has time.
///
/// Format 2 adds `key_progress`, with which `by_key` may lag behind the other indexes. See `WaitingKeys`.
enum Schema {
    static let formatVersion: Int64 = 2
    /// "Tocs" in ASCII.
    static let applicationID: Int64 = 0x546F_6373

    /// Whether the database has been set up. Throws for one that this version must not touch.
    static func check(_ database: Database, path: String) throws -> Bool {
        let application: Int64?
        do {
            application = try database.first("PRAGMA application_id") { $0.integer(0) }
        } catch let error as SQLiteError where error.isNoDatabase {
            throw StoreError.foreignFile(path: path)
        }
        let version = try database.first("PRAGMA user_version") { $0.integer(0) } ?? 0
        if try database.first("SELECT 1 FROM sqlite_master", row: { _ in true }) == nil, version == 0 { return false }
        guard application == applicationID else { throw StoreError.foreignFile(path: path) }
        guard version <= formatVersion else { throw StoreError.newerFormat(path: path, version: version) }
        return true
    }

    static func prepare(_ database: Database, path: String) throws {
        let exists = try check(database, path: path)
        if !exists { try database.execute("PRAGMA auto_vacuum = INCREMENTAL") }
        try database.execute(
            """
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 33554432;
            PRAGMA wal_autocheckpoint = \(LogLength.long.rawValue); PRAGMA cache_size = -32768;
            PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;
            """)
        // On a full disk, the log that a crash has left is the only room for the tables that the file may yet lack.
        _ = try? database.checkpoint(.truncate)
        guard !exists else {
            // A file that has no room for the change stays in format 1, and its keys never wait.
            try? migrate(database)
            return
        }
        try database.transaction {
            try database.execute(tables)
            try database.execute(stepToFormat2)
            try database.execute("PRAGMA application_id = \(applicationID)")
        }
    }

    private static func migrate(_ database: Database) throws {
        guard try database.first("PRAGMA user_version", row: { $0.integer(0) }) == 1 else { return }
        try database.transaction { try database.execute(stepToFormat2) }
    }

    private static let stepToFormat2 = """
        CREATE TABLE IF NOT EXISTS key_progress (id INTEGER PRIMARY KEY, whole_through INTEGER NOT NULL);
        PRAGMA user_version = 2
        """

    private static let tables = """
        CREATE TABLE records (
            position INTEGER PRIMARY KEY, part INTEGER NOT NULL, origin INTEGER NOT NULL, sequence INTEGER NOT NULL,
            scope BLOB NOT NULL, kind INTEGER NOT NULL, name TEXT NOT NULL, stamp INTEGER NOT NULL, expiry INTEGER,
            standing INTEGER NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL);
        CREATE INDEX resident ON records (position) WHERE kind < 64;
        CREATE INDEX listed ON records (position) WHERE kind BETWEEN 112 AND 127;

        CREATE TABLE by_lane (
            part INTEGER, origin INTEGER, sequence INTEGER, scope BLOB, kind INTEGER, stamp INTEGER, position INTEGER,
            PRIMARY KEY (part, origin, sequence)) WITHOUT ROWID;
        CREATE TABLE by_key (
            name TEXT, scope BLOB, kind INTEGER, part INTEGER, position INTEGER,
            PRIMARY KEY (name, scope, kind, part, position)) WITHOUT ROWID;
        CREATE TABLE by_scope (
            part INTEGER, scope BLOB, kind INTEGER, stamp INTEGER, name TEXT, position INTEGER,
            PRIMARY KEY (part, scope, kind, stamp, name, position)) WITHOUT ROWID;
        CREATE TABLE by_expiry (expiry INTEGER, position INTEGER, PRIMARY KEY (expiry, position)) WITHOUT ROWID;
        CREATE TABLE entry_spans (
            part INTEGER, scope BLOB, origin INTEGER, first INTEGER, last INTEGER,
            PRIMARY KEY (part, scope, origin)) WITHOUT ROWID;

        CREATE TABLE heads (
            origin INTEGER, part INTEGER, sequence INTEGER NOT NULL, expired_through INTEGER NOT NULL,
            PRIMARY KEY (origin, part)) WITHOUT ROWID;
        CREATE TABLE holdings (part INTEGER PRIMARY KEY, is_dropping INTEGER NOT NULL);
        CREATE TABLE overwritten (
            part INTEGER, position INTEGER, successor_origin INTEGER, successor_sequence INTEGER,
            PRIMARY KEY (part, position)) WITHOUT ROWID;
        CREATE TABLE unswept (part INTEGER, scope BLOB, PRIMARY KEY (part, scope)) WITHOUT ROWID;
        CREATE TABLE progress (
            indexed_through INTEGER NOT NULL, entry_count INTEGER NOT NULL, agreed_time INTEGER NOT NULL);
        INSERT INTO progress VALUES (0, 0, 0);

        CREATE VIRTUAL TABLE search_terms USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = ascii);
        CREATE TABLE search_texts (position INTEGER PRIMARY KEY, scope BLOB NOT NULL, text BLOB NOT NULL);
        CREATE TABLE search_blocks (block INTEGER PRIMARY KEY, oldest INTEGER NOT NULL, newest INTEGER NOT NULL);
        CREATE TABLE search_removed (position INTEGER PRIMARY KEY);
        CREATE TABLE search_progress (indexed_through INTEGER NOT NULL, residue INTEGER NOT NULL);
        INSERT INTO search_progress VALUES (0, 0);
        """
}
