import TocsinCollections
import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// Tells which tokens and devices an `AccountSweeper` has done away with.
@CoreActor
final class Sweeps {
    /// Ids that are remembered.
    static let cacheLimit = 400_000

    private let records: Records
    private var cache = BoundedCache<UserID, Sweep>(limit: cacheLimit) { $0.kept.count + $0.heads.count }

    init(records: Records) {
        self.records = records
        records.observe(Kinds.sweep) { self.cache.remove($0.owner) }
    }

    subscript(user: UserID) -> Sweep? {
        if let known = cache[user] { return known }
        guard let sweep = records[Kinds.sweep.key(user)]?.value else { return nil }
        cache[user] = sweep
        return sweep
    }

    /// Whether the row of a token or a device has expired, or has been brought back by a node that missed its end.
    func isGone(_ row: Row<UserID, String, some Any>) -> Bool {
        if let expiry = row.expiry { return expiry <= records.expiryTime }
        guard let sweep = self[row.owner] else { return false }
        return sweep.heads.covers(row.version.dot) && !sweep.kept.contains(row.name)
    }
}
