// A new replica copies a partition while the old ones serve it. An old one deletes its copy only when every replica
// reports the same roster and heads that cover that copy, and has then confirmed its records.
extension Replica {
    mutating func reviewEverything() {
        unreviewed = .all
        changedRoles = .all
    }

    mutating func reviewIfUnsettled(_ partition: Partition) {
        let holding = self[partition].holding
        if !holding.isCurrent || !holding.isAssigned { unreviewed.insert(partition) }
    }

    mutating func reviewHoldings(at now: Moment) {
        guard !unreviewed.isEmpty else { return }
        let due = unreviewed
        unreviewed = PartitionSet()
        for partition in due { review(partition, at: now) }
    }

    mutating func review(_ partition: Partition, at now: Moment) {
        var holding = self[partition].holding
        if partition == .directory {
            holding.isAssigned = true
        } else if self[.directory].holding.isWhole {
            holding.isAssigned = roster.replicas(of: partition).contains(name)
            holding.phase = nextPhase(of: holding, in: partition)
        }
        if holding.phase != .active { holding.isCaughtUp = false }
        if !holding.hasRecords { holding.isWhole = false }
        setHolding(holding, of: partition)
        guard holding.phase == .active, !holding.isCaughtUp, hasCaughtUp(with: partition) else { return }
        if !holding.isWhole { commits.next.nowWhole.append(partition) }
        holding.isWhole = true
        holding.isCaughtUp = true
        setHolding(holding, of: partition)
        if partition == .directory { reviewEverything() }
    }

    mutating func setHolding(_ holding: Holding, of partition: Partition) {
        invariant(!holding.isCaughtUp || holding.canServe, "only a whole, active copy counts as caught up")
        let former = self[partition].holding
        guard holding != former else { return }
        self[partition].holding = holding
        changedRoles.insert(partition)
        if former.hasRecords, !holding.hasRecords { discardCopy(of: partition) }
        for index in links.indices {
            links[index].unreportedHoldings.insert(partition)
            if holding.phase == .active, former.phase != .active { resetCatchUpTarget(partition, on: index) }
            if holding.isCaughtUp { links[index].targets[partition] = nil }
        }
    }

    private mutating func nextPhase(of holding: Holding, in partition: Partition) -> Holding.Phase {
        switch holding.phase {
        case .absent:
            return holding.isAssigned ? .active : .absent
        case .dropping:
            return .dropping
        case .active, .retiring:
            if holding.isAssigned { return .active }
            guard let successors = readySuccessors(for: partition) else { return holding.isWhole ? .active : .retiring }
            let state = self[partition]
            let isQuiet = state.isFlushed && waitingWrites[partition] == nil && !commits.touches(partition)
            let isCovered = successors.allSatisfy { $0.heads[partition]?.covers(state.durable) ?? false }
            return isQuiet && isCovered && isHandedOver(partition) ? .dropping : .retiring
        }
    }

    /// The links to a partition's replicas, if all of them serve it.
    func readySuccessors(for partition: Partition) -> [Link]? {
        let replicas = roster.replicas(of: partition)
        // With differing rosters, two nodes could each delete its copy because the other has one.
        var ready: [Link] = []
        for replica in replicas {
            guard let index = linkIndex(replica) else { return nil }
            let holding = links[index].holdings[partition.index]
            guard holding.isAssigned, holding.isCurrent, links[index].condition.rosterDigest == roster.digest,
                liveness.isUp(replica)
            else { return nil }
            ready.append(links[index])
        }
        return ready.isEmpty ? nil : ready
    }

    private func hasCaughtUp(with partition: Partition) -> Bool {
        guard joining.hasMetMembers, commits.failure == nil else { return false }
        var hasWholeSource = false
        for index in links.indices {
            let holding = links[index].holdings[partition.index]
            guard holding.hasRecords, liveness.isUp(links[index].peer) else { continue }
            guard let target = links[index].targets[partition], self[partition].durable.covers(target) else {
                return false
            }
            hasWholeSource = hasWholeSource || holding.isWhole
        }
        if hasWholeSource || self[partition].holding.isWhole { return true }
        // Nobody in reach has the partition. It is new only if no member is out of reach.
        guard roster.names.allSatisfy({ hasReported($0) && isUp($0) }) else { return false }
        guard partition == .directory, !joining.isAlone else { return true }
        guard let founders = joining.founders, links.contains(where: \.hasReported) else { return false }
        return founders.allSatisfy { hasReported($0) && isUp($0) }
    }

    /// Forgets what is in memory about a partition, and has the store delete its records soon.
    private mutating func discardCopy(of partition: Partition) {
        invariant(!self[partition].holding.isAssigned, "a replica keeps its copy")
        invariant(self[partition].isFlushed, "a copy is kept while records are on their way to the disk")
        invariant(waitingWrites[partition] == nil, "a copy is kept while writes wait for their answers")
        self[partition].durable = Heads()
        self[partition].accepted = Heads()
        // The sequence numbers of the old origin go with the copy.
        self[partition].ownOrigin = Origin(using: &random)
        registers.drop(partition)
        for index in links.indices { links[index].forget(partition) }
        upkeep.hurryTidying()
    }
}
