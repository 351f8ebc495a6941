import TocsinReplication

/// A stopping node's wait for the peers that it has sent its closing records.
///
/// A peer that is giving up its copy of a shard takes no more progress records, and yet goes back to work if its
/// successor stops. Without the closing records it would repeat that node's last pushes.
struct Farewell: Sendable {
    private var awaited: Set<NodeName>
    private let deadline: Duration

    init(to peers: Set<NodeName>, at now: Duration) {
        awaited = peers
        deadline = now + DispatchLimits.farewellPatience
    }

    var isOver: Bool { awaited.isEmpty }

    mutating func confirmed(by peer: NodeName) { awaited.remove(peer) }

    /// Gives up on the peers that are out of reach or take too long.
    mutating func review(replica: borrowing Replica, at now: Duration) {
        awaited = now < deadline ? awaited.intersection(replica.linkedPeers) : []
    }
}
