import TocsinReplication
import TocsinSQLite

extension RecordStore {
    /// For each lane, a scope's last entry of a kind that is stamped no later than `stamp`, and that reached this store
    /// no later than `anchor`. Nil if the store lacks the anchor.
    package func lastArrivals(of kind: RecordKind, in scope: Scope, through stamp: Stamp, anchor: RecordKey?) throws
        -> Heads?
    {
        try withIndexes {
            var position = Int64.max
            if let anchor {
                let twins = try rowVersions(of: PartitionKey(partition: anchor.scope.shard, key: anchor))
                guard let first = twins.map(\.position).min() else { return nil }
                position = first
            }
            var heads = Heads()
            for (origin, span) in try entrySpans(of: scope) {
                heads[origin] =
                    try database.first(
                        """
                        SELECT sequence FROM by_lane
                        WHERE part = ? AND origin = ? AND sequence BETWEEN ? AND ? AND scope = ? AND kind = ?
                        AND stamp <= ? AND position <= ? ORDER BY sequence DESC LIMIT 1
                        """, .of(scope.shard), .of(origin), .integer(span.lowerBound), .integer(span.upperBound),
                        .of(scope), .of(kind), .of(stamp), .integer(position)
                    ) { $0.integer(0) } ?? 0
            }
            return heads
        }
    }
}
