import TocsinReplication
import TocsinSQLite

/// Answers the reads that cannot wait for the store's thread, each from an index and in some tens of microseconds.
///
/// For a file it has a read-only connection of its own, which sees every commit and nothing of an open transaction. A
/// store in memory shares its connection, and is used from one thread.
// Unchecked: once the store has made it, only the thread that runs the replica uses it.
package final class RegisterReader: @unchecked Sendable {
    /// A reader of a write-ahead log is held up only while the log is being recovered.
    private static let settings = "PRAGMA busy_timeout = 1000; PRAGMA cache_size = -4096"

    private let database: Database
    private var ownsConnection: Bool
    private let lookups: LookupTerms
    /// False if the disk had no room for the table of terms. Each look-up then reads all records of its kind.
    private let hasLookupTable: Bool

    init(of store: RecordStore, lookups: LookupTerms, hasLookupTable: Bool) throws {
        database = try store.filePath.map { try Database(path: $0, mode: .readOnly) } ?? store.database
        ownsConnection = store.filePath != nil
        self.lookups = lookups
        self.hasLookupTable = hasLookupTable
        if ownsConnection { try database.execute(Self.settings) }
    }

    /// It must come before the store is closed, since only the last connection folds the log into the file.
    package func close() {
        guard ownsConnection else { return }
        ownsConnection = false
        database.close()
    }

    func rows(for query: RegisterQuery) throws -> RegisterRows {
        var rows = RegisterRows()
        func add(_ columns: Row) -> Bool {
            let row = RecordRow(columns)
            if row.isIntact {
                rows.intact.append((row.partition, row.record))
            } else {
                rows.damaged.append(LanePosition(Lane(row.partition, row.record.dot.origin), row.record.dot.sequence))
            }
            return true
        }

        switch query {
        case .owner(let owner, let partition):
            try database.forEach(Self.ofOwner, .of(partition), .of(owner), .of(owner.extent.upperBound), row: add)
        case .clusterRecord(let key):
            try database.forEach(Self.ofKey, .of(key.scope), .of(key.kind), .text(key.name), row: add)
        case .clusterKind(let kind, let scope):
            try database.forEach(Self.ofScopeAndKind, .of(scope), .of(kind), row: add)
        case .clusterPage(let kind, let name, let limit):
            try database.forEach(Self.afterName, .of(Scope.cluster), .of(kind), .text(name), .of(limit), row: add)
        case .directoryPage(let kind, let scope, let limit):
            try database.forEach(Self.afterScope, .of(scope), .of(kind), .of(limit), row: add)
        case .kind(let kind):
            try database.forEach(Self.ofKind, .of(kind), row: add)
        case .term(let term, let kind):
            if hasLookupTable {
                try database.forEach(Self.ofTerm, .of(term: term, of: kind), .of(kind), row: add)
            } else {
                try database.forEach(Self.ofKind, .of(kind), row: add)
            }
            // The table has only the terms' fingerprints.
            rows.intact.removeAll { $0.partition != .directory || lookups[kind]?($0.record).contains(term) != true }
        }
        return rows
    }

    /// What the table of usage says of an owner, and the position up to which it counts rows.
    func savedUsage(of owner: Scope) throws -> (byteCount: Int, through: Int64)? {
        try database.first(
            "SELECT (SELECT bytes FROM usage WHERE owner = ?), counted_through FROM usage_progress", .of(owner: owner)
        ) { (Int($0.integer(0)), $0.integer(1)) }
    }

    // SQLite uses a partial index only for a statement that repeats its condition. The directory is partition 256.

    static let ofOwner: StaticString = """
        SELECT * FROM records WHERE +kind < 64 AND standing != 3 AND part = ? AND scope BETWEEN ? AND ?
        """
    static let ofKey: StaticString = """
        SELECT * FROM records WHERE +kind < 64 AND standing != 3 AND part = 256 AND scope = ? AND kind = ? AND name = ?
        """
    static let ofScopeAndKind: StaticString = """
        SELECT * FROM records WHERE +kind < 64 AND standing != 3 AND part = 256 AND scope = ? AND kind = ?
        """
    static let afterName: StaticString = """
        SELECT * FROM records WHERE +kind < 64 AND standing != 3 AND part = 256 AND scope = ? AND kind = ? AND name > ?
        ORDER BY name LIMIT ?
        """
    static let afterScope: StaticString = """
        SELECT * FROM records WHERE +kind < 64 AND standing != 3 AND part = 256 AND scope > ? AND +kind = ?
        ORDER BY scope LIMIT ?
        """
    static let ofKind: StaticString = "SELECT * FROM records WHERE kind < 64 AND standing != 3 AND kind = ?"
    static let ofTerm: StaticString = """
        SELECT r.* FROM lookups l CROSS JOIN records r USING (position) WHERE l.term = ? AND r.kind = ? AND standing != 3
        """
}

extension SQLValue {
    static func of(owner: Scope) -> SQLValue { .blob(Array(owner.bytes.prefix(Scope.ownerByteCount))) }

    static func of(term: String, of kind: RecordKind) -> SQLValue {
        var fingerprint = Fingerprint()
        fingerprint.add(UInt64(kind.rawValue))
        fingerprint.add(bytes: Array(term.utf8))
        return .integer(Int64(bitPattern: fingerprint.value))
    }
}
