/// One node's account of its own copies.
package struct ReplicaStatus: Equatable, Sendable {
    /// Shards of which the node has records.
    package var partitionCount: Int
    /// Shards that it is copying.
    package var incomingCount: Int
    /// Shards that it still has, though it is no longer their replica.
    package var outgoingCount: Int
    /// Writes that its peers have and it has yet to get.
    package var lag: Int64
    /// Its wall clock less the cluster's time.
    package var clockOffsetMilliseconds: Int64
    package var rosterDigest: UInt64
    package var isWritable: Bool
    /// It has all of every partition that it is a replica of, and nothing else.
    package var isSettled: Bool

    package init(
        partitionCount: Int, incomingCount: Int, outgoingCount: Int, lag: Int64, clockOffsetMilliseconds: Int64,
        rosterDigest: UInt64, isWritable: Bool, isSettled: Bool
    ) {
        self.partitionCount = partitionCount
        self.incomingCount = incomingCount
        self.outgoingCount = outgoingCount
        self.lag = lag
        self.clockOffsetMilliseconds = clockOffsetMilliseconds
        self.rosterDigest = rosterDigest
        self.isWritable = isWritable
        self.isSettled = isSettled
    }
}

// What the layers above may ask. Nothing here changes state.
extension Replica {
    package func heads(of partition: Partition) -> Heads { self[partition].durable }
    package func holding(of partition: Partition) -> Holding { self[partition].holding }
    /// The origin of this node's own writes.
    package func ownOrigin(in partition: Partition) -> Origin { self[partition].ownOrigin }
    package func isUp(_ node: NodeName) -> Bool { node == name || liveness.isUp(node) }

    /// Whether one process of a node is still the one that runs.
    package func isUp(_ node: NodeName, incarnation: UInt64) -> Bool {
        isUp(node) && incarnation == (node == name ? self.incarnation : liveness.incarnation(of: node))
    }

    /// Whether a node is known not to run, and is not merely out of reach.
    package func isRefusing(_ node: NodeName) -> Bool { liveness.isRefusing(node) }

    /// The nodes that have been removed from the cluster after a time.
    package func nodes(removedAfter time: UnixMilliseconds) -> [NodeName] {
        roster.removed.filter { removalStamp(of: $0).time > time }.sorted()
    }

    private func removalStamp(of node: NodeName) -> Stamp {
        registers[.directory, Roster.removalKey(node)]?.stamp ?? .zero
    }

    /// The peers that are up, and to which this node has a link.
    package var linkedPeers: [NodeName] { links.indices.map { links[$0].peer }.filter(liveness.isUp) }

    /// Whether this process has had a link to a node, or has found its port closed.
    package func hasMet(_ node: NodeName) -> Bool {
        node == name || linkIndex(node) != nil || lastHoldings[node] != nil || liveness.hasRefused(node)
    }

    /// False for a linked peer that runs 1.0.0.
    package func answersHandovers(_ node: NodeName) -> Bool {
        linkIndex(node).map { links[$0].answersHandovers || !links[$0].hasReported } ?? true
    }

    /// The removed nodes that may be doing this node's work and be about to dial it: it has just started, nobody dials
    /// them, and it has no member in reach that would know.
    package func unheardLeavers(at now: Moment) -> [NodeName] {
        guard now.uptime - startedAt < ReplicaLimits.introductionWait else { return [] }
        let members = linkedMembers
        guard !members.isEmpty else { return roster.removed.filter { !hasMet($0) }.sorted() }
        // A member that joined after a node was removed may never have heard from it.
        let firstJoin = members.compactMap { roster.enrolments[$0.peer]?.joinedAt }.min() ?? .zero
        let recent = nodes(removedAfter: time(at: now) - ReplicaLimits.leavingTime.milliseconds)
        return recent.filter { !hasMet($0) && removalStamp(of: $0) < firstJoin }
    }

    /// The node at which to try a call next: this one if it has caught up, and otherwise the best that is left.
    package func nextServer(of partition: Partition, after tried: [NodeName]) -> NodeName? {
        if tried.isEmpty, self[partition].holding.isCurrent { return name }
        return servers(of: partition).first { !tried.contains($0) }
    }

    /// False for a node whose disk is known to refuse writes.
    package func isWritable(_ node: NodeName) -> Bool {
        if node == name { return commits.failure == nil }
        guard let index = linkIndex(node) else { return true }
        return links[index].condition.isWritable
    }

    /// Why the disk refuses writes, while it does.
    package var storeFailure: String? { commits.failure?.reason }

    /// Whether a linked peer has records of a partition that this node has not flushed.
    package func lags(in partition: Partition) -> Bool {
        links.contains { link in
            guard let theirs = link.heads[partition] else { return false }
            return !self[partition].durable.covers(theirs)
        }
    }

    /// The cluster's time, for stamps and for setting expiries.
    package func time(at now: Moment) -> UnixMilliseconds { clock.time(at: now) }
    /// The time up to which records count as expired.
    package func expiryTime(at now: Moment) -> UnixMilliseconds { clock.expiryTime(at: now) }

    /// The nodes in reach that can serve a partition, best first: those that have caught up, and among equals this
    /// node, then the replicas in their order.
    package func servers(of partition: Partition) -> [NodeName] {
        let replicas = roster.replicas(of: partition)
        var candidates: [(node: NodeName, holding: Holding, rank: Int)] = []
        for index in links.indices where links[index].holdings[partition.index].canServe {
            let peer = links[index].peer
            guard liveness.isUp(peer) else { continue }
            let rank = replicas.firstIndex(of: peer) ?? replicas.count
            candidates.append((node: peer, holding: links[index].holdings[partition.index], rank: rank))
        }
        candidates.append((node: name, holding: self[partition].holding, rank: -1))
        let ordered = candidates.filter(\.holding.canServe).sorted { first, second in
            if first.holding.isCaughtUp != second.holding.isCaughtUp { return first.holding.isCaughtUp }
            return (first.rank, first.node) < (second.rank, second.node)
        }
        return ordered.map(\.node)
    }

    /// The other nodes that may have records of a partition: its servers first, then replicas and former replicas.
    package func otherHolders(of partition: Partition) -> [NodeName] {
        let linked = links.filter { $0.holdings[partition.index].hasRecords }.map(\.peer)
        var listed: Set = [name]
        return (servers(of: partition) + roster.replicas(of: partition) + linked).filter { listed.insert($0).inserted }
    }

    /// The linked peers that are up and have records of a partition, but are not known to have reached these heads.
    package func holders(of partition: Partition, lacking heads: Heads) -> [NodeName] {
        links.filter { link in
            link.holdings[partition.index].hasRecords && liveness.isUp(link.peer)
                && !(link.heads[partition] ?? Heads()).covers(heads)
        }.map(\.peer)
    }

    /// The nodes that are up and caught up with a scope's shard, in the order in which they take on its work.
    package func workers(for scope: Scope) -> [NodeName] {
        let partition = scope.shard
        let replicas = roster.replicas(of: partition)
        var assigned: [NodeName] = []
        var outgoing: [NodeName] = []
        for node in Set(replicas + links.map(\.peer) + [name]) where isUp(node) {
            // Of a replica that this node has never met, the safest guess is that it does its work.
            let holding = knownHolding(of: partition, at: node)
            guard holding?.isCurrent ?? replicas.contains(node) else { continue }
            if holding?.isAssigned ?? true { assigned.append(node) } else { outgoing.append(node) }
        }
        return Placement.ranked(assigned, for: scope) + Placement.ranked(outgoing, for: scope)
    }

    /// Whether a linked node that is no member still has records, or is about to join.
    package var hasGuests: Bool {
        links.contains { link in
            guard roster[link.peer] == nil, liveness.isUp(link.peer) else { return false }
            guard roster.removed.contains(link.peer) else { return true }
            return Partition.shards.contains { link.holdings[$0.index].hasRecords }
        }
    }

    /// How many shards a peer says that it has records of.
    package func partitionCount(at peer: NodeName) -> Int {
        Partition.shards.count { knownHolding(of: $0, at: peer)?.hasRecords ?? false }
    }

    package func status(at now: Moment) -> ReplicaStatus {
        let holdings = Partition.shards.map { self[$0].holding }
        var lag: Int64 = 0
        var hasHeardAll = true
        for partition in Partition.all where self[partition].holding.phase == .active {
            let theirs = links.indices.compactMap { links[$0].heads[partition] }.reduce(Heads()) { $0.union($1) }
            lag = min(lag + self[partition].accepted.distance(to: theirs), ByteReader.numberLimit)
            hasHeardAll = hasHeardAll && self[partition].holding.isCaughtUp
        }
        let incoming = holdings.count { $0.isAssigned && !$0.isWhole }
        let outgoing = holdings.count { !$0.isAssigned && $0.phase != .absent }
        return ReplicaStatus(
            partitionCount: holdings.count(where: \.hasRecords), incomingCount: incoming, outgoingCount: outgoing,
            lag: lag, clockOffsetMilliseconds: now.wallTime - clock.time(at: now), rosterDigest: roster.digest,
            isWritable: commits.failure == nil,
            isSettled: isReady && hasHeardAll && unreviewed.isEmpty && incoming == 0 && outgoing == 0 && lag == 0)
    }

    private func knownHolding(of partition: Partition, at node: NodeName) -> Holding? {
        if node == name { return self[partition].holding }
        guard let index = linkIndex(node) else { return lastHoldings[node]?[partition.index] }
        return links[index].holdings[partition.index]
    }
}
