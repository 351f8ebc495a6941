import TocsinReplication
import TocsinSQLite

/// A count of the keys of one kind in a scope's extent, between two of its steps.
package struct KeyCount: Sendable {
    /// A row's place in `by_scope`, within its scope and kind.
    fileprivate struct Place: Sendable {
        var stamp = Int64.min
        var name = ""
        var position: Int64 = 0
    }

    fileprivate let kind: RecordKind
    fileprivate let lastScope: Scope
    fileprivate let lastStamp: Stamp
    /// The scope that is being counted.
    fileprivate var scope: Scope?
    fileprivate var place = Place()
    package fileprivate(set) var total = 0

    /// Keys with a stamp after `lastStamp` are left out.
    package init(of kind: RecordKind, in scope: Scope, through lastStamp: Stamp? = nil) {
        self.kind = kind
        self.scope = scope
        self.lastStamp = lastStamp ?? Stamp(rawValue: .max)
        lastScope = scope.extent.upperBound
    }

    package var isDone: Bool { scope == nil }
}

extension RecordStore {
    /// The rows that one step counts. Moving on to the next scope costs as much as `countScopeCost` of them.
    static let countStepRows = 2000
    private static let countScopeCost = 10

    /// Takes a count one short step further.
    package func advance(_ start: KeyCount) throws -> KeyCount {
        try withIndexes {
            var count = start
            var budget = Self.countStepRows
            while budget > 0, let scope = count.scope {
                let rows = try nextRows(of: count, in: scope, limit: budget)
                count.total += rows.count { $0.isCounted }
                if rows.count == budget, let last = rows.last {
                    count.place = last.place
                    break
                }
                budget -= rows.count + Self.countScopeCost
                count.place = KeyCount.Place()
                count.scope = try database.first(
                    "SELECT scope FROM by_scope WHERE part = ? AND scope > ? AND scope <= ? ORDER BY scope LIMIT 1",
                    .of(scope.shard), .of(scope), .of(count.lastScope)
                ) { Scope(bytes: $0.blob(0)) }
            }
            return count
        }
    }

    /// Of several rows with one key, only the last to arrive that has not been overwritten is counted.
    private func nextRows(of count: KeyCount, in scope: Scope, limit: Int) throws
        -> [(place: KeyCount.Place, isCounted: Bool)]
    {
        guard !isDeleted(RecordKey(count.kind, scope), in: scope.shard) else { return [] }
        return try database.query(
            """
            SELECT stamp, name, position, position = max(
                (SELECT ifnull(max(k.position), 0) FROM by_key k
                    WHERE k.name = s.name AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?1),
                (SELECT ifnull(max(k.position), 0) FROM waiting_keys k
                    WHERE k.name = s.name AND k.scope = ?2 AND k.kind = ?3 AND k.part = ?1))
            FROM by_scope s
            WHERE part = ?1 AND scope = ?2 AND kind = ?3 AND (stamp, name, position) > (?4, ?5, ?6) AND stamp <= ?7
            ORDER BY stamp, name, position LIMIT ?8
            """, .of(scope.shard), .of(scope), .of(count.kind), .integer(count.place.stamp), .text(count.place.name),
            .integer(count.place.position), .of(count.lastStamp), .of(limit)
        ) { row in
            (KeyCount.Place(stamp: row.integer(0), name: row.text(1), position: row.integer(2)), row.integer(3) == 1)
        }
    }
}
