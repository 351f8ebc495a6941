import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Finds and makes the baselines that cursors refer to. When none can be read or stored, a cursor is merely longer.
@CoreActor
final class Baselines {
    /// Baselines that are remembered.
    static let cacheLimit = 1024

    private let records: Records
    private var known = BoundedCache<String, Baseline>(limit: cacheLimit)
    private var newest: [Partition: Baseline] = [:]
    private let renewals = SharedTasks<Partition, Void>()

    init(records: Records) { self.records = records }

    func baseline(named name: String, in shard: Partition) async throws(Problem) -> Baseline? {
        if let baseline = known[name] { return baseline }
        guard name.isRecordName else { return nil }
        let key = Kinds.baseline.key(WholeShard(shard), name)
        return try await records.readAtAnyReplica(key.address)[key].map { remember($0.value) }
    }

    /// The best that is at hand. If the heads have left it behind in too many origins, another is made for next time.
    func baseline(for heads: Heads, in shard: Partition, originLimit: Int) -> Baseline? {
        guard heads.count > originLimit else { return nil }
        _ = renewal(for: heads, in: shard, originLimit: originLimit)
        return newest[shard]
    }

    /// Returns when the baseline at hand fits the heads, or none that does can be had.
    func prepare(for heads: Heads, in shard: Partition, originLimit: Int) async {
        _ = await renewal(for: heads, in: shard, originLimit: originLimit)?.value
    }

    private func renewal(for heads: Heads, in shard: Partition, originLimit: Int) -> Task<Result<Void, Problem>, Never>?
    {
        guard !fits(heads, in: shard, originLimit: originLimit) else { return nil }
        return renewals.start(shard) { await self.renew(for: heads, in: shard, originLimit: originLimit) }
    }

    private func fits(_ heads: Heads, in shard: Partition, originLimit: Int) -> Bool {
        (newest[shard]?.excess(of: heads) ?? heads.count) <= originLimit
    }

    private func renew(for heads: Heads, in shard: Partition, originLimit: Int) async {
        let stored = try? await records.page(of: Kinds.baseline, of: WholeShard(shard), isDescending: true, limit: 1)
        if let heads = stored?.rows.first?.value { newest[shard] = remember(heads) }
        guard !fits(heads, in: shard, originLimit: originLimit), let current = try? await records.heads(of: shard)
        else {
            return
        }
        let baseline = Baseline(current.union(heads))
        let write = Kinds.baseline.key(WholeShard(shard), baseline.name).write(baseline.heads, at: records.nextStamp())
        if (try? await records.write([write], by: .system)) != nil { newest[shard] = baseline }
    }

    private func remember(_ heads: Heads) -> Baseline {
        let baseline = Baseline(heads)
        known[baseline.name] = baseline
        return baseline
    }
}
