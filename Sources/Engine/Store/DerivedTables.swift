import TocsinReplication
import TocsinSQLite

/// The indexes and tables that let a node start without reading all its records.
///
/// They are no part of the format. Any file that lacks them is given them, and each either is kept up by SQLite itself
/// or says up to which position it has come. So they are right even after a program that does not know them has written.
enum DerivedTables {
    /// A file that cannot be written goes without those that it lacks. It is then read more slowly.
    static func prepare(_ database: Database) {
        for statements in [indexes, lookups, usage, checkpoint, inventory, searchPeak] {
            try? database.execute("SAVEPOINT derived; \(statements); RELEASE derived")
            // This fails harmlessly when all went well.
            try? database.execute("ROLLBACK")
        }
    }

    /// They have no checksums, so a restored file makes them again from its verified rows.
    static func reset(_ database: Database) throws {
        try database.execute(
            """
            REINDEX resident_by_owner; REINDEX resident_by_kind; DELETE FROM lookups; DELETE FROM lookup_progress;
            DELETE FROM usage; UPDATE usage_progress SET counted_through = 0; DELETE FROM checkpoint;
            DELETE FROM inventory_items; DELETE FROM inventory_steps;
            """)
    }

    // Unlike the `by_…` tables these are filled in each commit, which only resident records pay for.
    // Without the plus sign, SQLite takes the condition for a range to search, and passes over an exact key.
    private static let indexes = """
        CREATE INDEX IF NOT EXISTS resident_by_owner ON records (part, scope, kind, name)
            WHERE +kind < 64 AND standing != 3;
        CREATE INDEX IF NOT EXISTS resident_by_kind ON records (kind) WHERE kind < 64
        """

    private static let lookups = """
        CREATE TABLE IF NOT EXISTS lookups (term INTEGER, position INTEGER, PRIMARY KEY (term, position)) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS lookup_progress (kind INTEGER PRIMARY KEY, indexed_through INTEGER NOT NULL)
        """

    private static let usage = """
        CREATE TABLE IF NOT EXISTS usage (owner BLOB PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS usage_progress AS SELECT 0 AS counted_through;
        CREATE TRIGGER IF NOT EXISTS usage_of_removed AFTER DELETE ON records
        WHEN old.position <= (SELECT counted_through FROM usage_progress) BEGIN
            UPDATE usage SET bytes = bytes - \(StorageGauge.rowOverheadBytes) - length(old.name) - length(old.value)
                WHERE owner = substr(old.scope, 1, \(Scope.ownerByteCount));
            DELETE FROM usage WHERE owner = substr(old.scope, 1, \(Scope.ownerByteCount)) AND bytes <= 0;
        END
        """

    private static let checkpoint = """
        CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, position INTEGER NOT NULL, scopes BLOB NOT NULL)
        """

    private static let searchPeak = "CREATE TABLE IF NOT EXISTS search_peak AS SELECT entry_count FROM progress"

    static let inventory = """
        CREATE TABLE IF NOT EXISTS inventory_items (
            part INTEGER, scope BLOB, name TEXT, PRIMARY KEY (part, scope, name)) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS inventory_steps (
            step INTEGER PRIMARY KEY, position INTEGER NOT NULL, expiry INTEGER NOT NULL, note BLOB NOT NULL)
        """
}
