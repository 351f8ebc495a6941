import TocsinEventLoop
import TocsinReplication

/// Whether the cluster has the writes that a reader has seen.
package enum Whereabouts: Sendable {
    case held
    /// No node has them. Origins are never used again, so they belong to a history that has been abandoned.
    case lost
    /// The copies in reach lack them, and a node that is out of reach may have them.
    case notInReach
    /// No copy of the partition is in reach.
    case unknown
}

extension ClusterNode {
    /// When a backup was last restored on any node.
    package var latestRestore: Stamp? { replica.registers[.directory, .latestRestore]?.stamp }

    /// Asks no peer if this node's own copy covers the heads, and otherwise only as many as it takes to cover them.
    package func whereabouts(of seen: Heads, in partition: Partition) async -> Whereabouts {
        var found = replica.heads(of: partition)
        if found.covers(seen) { return .held }
        var hasReadCopy = replica.holding(of: partition).canServe
        var hasEveryAnswer = true
        for peer in replica.otherHolders(of: partition) {
            guard replica.isUp(peer), let reply = try? await call(ListCall(headsOf: partition), at: peer) else {
                hasEveryAnswer = false
                continue
            }
            hasReadCopy = true
            found = found.union(reply.heads)
            if found.covers(seen) { return .held }
        }
        // A peer may have handed them over to this node meanwhile.
        if found.union(replica.heads(of: partition)).covers(seen) { return .held }
        guard hasReadCopy else { return .unknown }
        return hasEveryAnswer ? .lost : .notInReach
    }
}
