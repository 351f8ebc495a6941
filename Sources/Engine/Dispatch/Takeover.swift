import TocsinReplication

/// A new owner's wait for the closing records of the nodes that may have been sending its topic.
///
/// It asks every linked peer, and a peer answers only while it does not own the topic. A peer that becomes the owner
/// later must ask in turn, so two linked nodes never send as owners at once, however their views differ.
struct Takeover: Sendable {
    private let startedAt: Duration
    private let predecessor: NodeName?
    /// The workers that peers have named. This node may not have heard of them all yet.
    private var named: Set<NodeName> = []
    private var answered: Set<NodeName> = []
    private var askedAt: [NodeName: Duration] = [:]

    init(from predecessor: NodeName?, at now: Duration) {
        self.predecessor = predecessor
        startedAt = now
    }

    mutating func answerArrived(from node: NodeName, naming workers: [NodeName]) {
        answered.insert(node)
        named.formUnion(workers.prefix(DispatchLimits.namedWorkers))
    }

    /// The peers to ask now, or nil when nobody is left to wait for.
    mutating func review(replica: borrowing Replica, at moment: Moment) -> [NodeName]? {
        let now = moment.uptime
        let waited = now - startedAt
        // A repeat is better than silence, so a node that is up and says nothing is treated as a stalled owner is.
        guard waited < DispatchLimits.standbyPatience else { return nil }
        let linked = replica.linkedPeers.filter { peer in
            !answered.contains(peer) && (replica.answersHandovers(peer) || waited < DispatchLimits.oldPeerPatience)
        }
        guard !linked.isEmpty || awaitsUnlinkedNode(replica: replica, at: moment) else { return nil }
        let due = linked.filter { peer in askedAt[peer].map { now - $0 >= DispatchLimits.claimRetryDelay } ?? true }
        for peer in due { askedAt[peer] = now }
        return due
    }

    private func awaitsUnlinkedNode(replica: borrowing Replica, at moment: Moment) -> Bool {
        if let predecessor, !answered.contains(predecessor), replica.isUp(predecessor),
            replica.answersHandovers(predecessor)
        {
            return true
        }
        let mayBeIntroduced = moment.uptime - startedAt < ReplicaLimits.introductionWait
        return named.contains { !replica.hasMet($0) && (mayBeIntroduced || replica.isUp($0)) }
            || !replica.unheardLeavers(at: moment).isEmpty
    }
}
