import TocsinReplication
import TocsinSQLite

/// How far one node has dealt with its rows, so that after a start it looks only at those which may have work left.
package struct Checkpoint: Equatable, Sendable {
    /// The rows up to here have no work left, unless they are in `scopes`. It means nothing on another node.
    package let position: Int64
    package let scopes: [Scope]

    package init(position: Int64, scopes: [Scope]) {
        self.position = position
        self.scopes = scopes
    }
}

extension RecordStore {
    /// The positions that one call of `keysWritten` covers.
    package static let replayStepRows: Int64 = 2000

    package var lastPosition: Int64 { memory.lastPosition }

    /// Nil if none has been saved, or it cannot be read.
    package func checkpoint() -> Checkpoint? {
        try? database.first("SELECT position, scopes FROM checkpoint") { row in
            Checkpoint(position: row.integer(0), scopes: try [Scope](wireBytes: row.blob(1)))
        }
    }

    /// It is not flushed, since an earlier checkpoint only makes a start look at more.
    package func save(_ checkpoint: Checkpoint) throws {
        try transaction(flushed: false) {
            try database.run(
                "INSERT OR REPLACE INTO checkpoint VALUES (0, ?, ?)", .integer(checkpoint.position),
                .blob(checkpoint.scopes.wireBytes))
        }
    }

    /// What one step's rows after a position are about: the scopes of the entries from a stamp on, and if asked for,
    /// the keys of the resident records other than push progress.
    package func keysWritten(after position: Int64, entriesFrom stamp: Stamp, includesResident: Bool) throws -> (
        entryScopes: [Scope], resident: [RecordKey]
    ) {
        let first = SQLValue.integer(position + 1)
        let last = SQLValue.integer(position + Self.replayStepRows)
        let entryScopes = try database.query(
            "SELECT DISTINCT scope FROM records WHERE position BETWEEN ? AND ? AND kind >= 128 AND stamp >= ?", first,
            last, .of(stamp)
        ) { Scope(bytes: $0.blob(0)) }
        guard includesResident else { return (entryScopes, []) }

        let resident = try database.query(
            "SELECT kind, scope, name FROM records WHERE position BETWEEN ? AND ? AND +kind < 64 AND +kind NOT IN (?, ?)",
            first, last, .of(RecordKind.pushProgress), .of(RecordKind.recentPushProgress)
        ) { RecordKey(RecordKind(rawValue: UInt8(clamping: $0.integer(0))), Scope(bytes: $0.blob(1)), $0.text(2)) }
        return (entryScopes, resident)
    }

    /// Those of some scopes that have a record of one of these kinds from a stamp on.
    package func scopes(among scopes: [Scope], having kinds: [RecordKind], from stamp: Stamp) throws -> [Scope] {
        try withIndexes {
            try scopes.filter { scope in
                try kinds.contains { kind in
                    try database.first(
                        "SELECT 1 FROM by_scope WHERE part = ? AND scope = ? AND kind = ? AND stamp >= ?",
                        .of(scope.shard), .of(scope), .of(kind), .of(stamp)
                    ) { _ in true } ?? false
                }
            }
        }
    }
}
