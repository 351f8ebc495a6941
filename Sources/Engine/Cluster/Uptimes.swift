import TocsinReplication

/// For how long each shard has taken writes without a break: at this node, or at a replica that did until it began.
struct Uptimes {
    /// After a shorter stall, the requests that came meanwhile are still waiting in their sockets.
    static let outageGap = Duration.seconds(10)

    private var since = [Duration?](repeating: nil, count: Partition.shards.count)
    private var reviewedAt: Duration?

    /// Returns whether this node has begun to serve some shard.
    mutating func review(at now: Duration, isServing: (Partition) -> Bool) -> Bool {
        let wasAway = now - (reviewedAt ?? now) > Self.outageGap
        reviewedAt = now
        var hasBegun = false
        for shard in Partition.shards {
            let earlier = wasAway ? nil : since[shard.index]
            since[shard.index] = isServing(shard) ? earlier ?? now : nil
            if earlier == nil, since[shard.index] != nil { hasBegun = true }
        }
        return hasBegun
    }

    /// Zero for a shard that is not being served.
    func milliseconds(of shard: Partition, at now: Duration) -> Int64 {
        guard now - (reviewedAt ?? now) <= Self.outageGap else { return 0 }
        return since[shard.index].map { (now - $0).milliseconds } ?? 0
    }

    /// Takes a peer's figure for each shard.
    mutating func adopt(_ milliseconds: [Int64], at now: Duration) {
        for (index, length) in zip(since.indices, milliseconds) {
            since[index] = since[index].map { min($0, now - .milliseconds(length)) }
        }
    }
}
