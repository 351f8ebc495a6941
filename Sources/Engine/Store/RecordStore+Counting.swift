import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// How many registers of a listed kind in a scope's extent have a value.
    package func filledCount(of kind: RecordKind, in scope: Scope) throws -> Int {
        let counts = try withIndexes {
            try database.query(
                """
                SELECT scope, count(*) FROM records INDEXED BY listed WHERE kind BETWEEN 112 AND 127 AND +kind = ?
                AND part = ? AND scope BETWEEN ? AND ? AND standing != 3 AND length(value) > 0 GROUP BY scope
                """, .of(kind), .of(scope.shard), .of(scope.extent.lowerBound), .of(scope.extent.upperBound)
            ) { (key: RecordKey(kind, Scope(bytes: $0.blob(0))), count: Int($0.integer(1))) }
        }
        return counts.filter { !isDeleted($0.key, in: scope.shard) }.reduce(0) { $0 + $1.count }
    }
}
