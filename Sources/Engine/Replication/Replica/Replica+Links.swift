/// What a node knows of one connected peer. A new connection starts from nothing, as the peer may have been restored.
struct Link: Sendable {
    let id: LinkID
    var isCongested = false

    /// The peer's first report has arrived.
    var hasReported = false
    var answersHandovers = false
    var condition = NodeCondition()
    var holdings = [Holding](repeating: Holding(), count: Partition.all.count)
    /// The peer's flushed heads, for the partitions that both sides hold.
    var heads = PartitionMap<Heads>()
    /// The heads that this node must reach to have caught up with the peer.
    var targets: [Partition: Heads] = [:]

    var reportedCondition: NodeCondition?
    /// Partitions whose whole heads the peer has been sent, so that advances are enough from then on.
    var reportedPartitions = PartitionSet()
    var unreportedHoldings = PartitionSet.all
    /// Partitions that the peer has begun to hold.
    var newlyShared = PartitionSet()
    var unreportedLanes: Set<Lane> = []
    var isReportDue = false

    /// Lanes in which the peer may have more than this node.
    var wanted: Set<Lane> = []
    var fetch: (lanes: [Lane], sentAt: Duration)?
    /// The damaged record that `fetch` asks for, if that is its purpose.
    var inquiry: LanePosition?
    var nextInquiryAt = Duration.zero
    var nextFetchAt = Duration.zero
    var nextTransferAt = Duration.zero
    var isServingFetch = false

    var peer: NodeName { id.peer }

    func needsReport(of condition: NodeCondition) -> Bool {
        reportedCondition != condition || !unreportedHoldings.isEmpty || !newlyShared.isEmpty
            || (isReportDue && !unreportedLanes.isEmpty)
    }

    mutating func forget(_ partition: Partition) {
        heads[partition] = nil
        targets[partition] = nil
        reportedPartitions.remove(partition)
    }
}

// Each side tells the other its heads once, and then every advance. A link loses nothing while it lasts, so both
// always know what the other has, and fetch what they lack, whoever wrote it.
extension Replica {
    func linkIndex(_ peer: NodeName) -> Int? { links.indices.first { links[$0].peer == peer } }
    func linkIndex(_ id: LinkID) -> Int? { links.firstIndex { $0.id == id } }

    mutating func openLink(to peer: NodeName, at now: Moment) {
        guard peer != name else { return }
        closeLink(to: peer)
        linkSerial += 1
        var link = Link(id: LinkID(peer: peer, serial: linkSerial))
        link.nextFetchAt = now.uptime
        link.nextInquiryAt = now.uptime
        link.nextTransferAt = now.uptime
        links.insert(link, at: links.firstIndex { $0.peer > peer } ?? links.endIndex)
        invariant(zip(links, links.dropFirst()).allSatisfy { $0.peer < $1.peer }, "each peer has one link, in order")
        liveness.heard(directlyFrom: peer, at: now.uptime)
        actions.append(.send(.heartbeat(ownHeartbeat(withGossip: true, at: now)), to: [peer]))
        actions.append(.send(.answersHandovers, to: [peer]))
    }

    mutating func closeLink(to peer: NodeName) {
        guard let index = linkIndex(peer) else { return }
        let link = links.remove(at: index)
        if link.hasReported { lastHoldings[peer] = link.holdings }
        clock.peerLost(peer)
        // What was queued for the old connection would mislead the peer on a new one.
        actions = actions.compactMap { action in
            guard case .send(let message, let peers) = action else { return action }
            return peers == [peer] ? nil : .send(message, to: peers.filter { $0 != peer })
        }
        reviewEverything()
    }

    mutating func receive(_ message: PeerMessage, on index: Int, at now: Moment) {
        let peer = links[index].peer
        liveness.heard(directlyFrom: peer, at: now.uptime)
        switch message {
        case .heartbeat(let heartbeat):
            clock.peerReported(peer, wallTime: heartbeat.wallTime, earliestTime: heartbeat.earliestTime, at: now)
            liveness.pulseArrived(heartbeat.pulse, directly: true, at: now.uptime)
            for pulse in heartbeat.gossip where pulse.node != name {
                liveness.pulseArrived(pulse, directly: false, at: now.uptime)
            }
        case .report(let report): receive(report, on: index, at: now)
        case .records(let batches): for batch in batches { receive(batch, on: index) }
        case .fetch(let positions): serveFetch(positions, on: index)
        case .fetched(let batches): fetchAnswered(batches, on: index, at: now)
        case .audit(let digest): auditArrived(digest, on: index)
        case .repair(let batch, let wantsAnswer): repairArrived(batch, wantsAnswer: wantsAnswer, on: index, at: now)
        case .answersHandovers: links[index].answersHandovers = true
        case .offer(let serial, let digest): offerArrived(serial: serial, digest, on: index)
        case .offerAnswer(let serial, let isHeld): offerAnswered(serial: serial, isHeld: isHeld, on: index, at: now)
        case .handover(let serial, let batch): handoverArrived(serial: serial, batch, on: index)
        case .dispatch(let bytes): announce(.dispatchMessageArrived(bytes, from: peer))
        }
    }

    /// Notes how far a peer has come in a lane.
    mutating func peerAdvanced(to position: LanePosition, on index: Int) {
        let partition = position.lane.partition
        guard links[index].heads[partition] != nil else { return }
        links[index].heads[partition]?.advance(to: position.dot)
        if !self[partition].accepted.covers(position.dot) { links[index].wanted.insert(position.lane) }
        reviewIfUnsettled(partition)
    }

    mutating func sendReports() {
        let condition = NodeCondition(rosterDigest: roster.digest, isWritable: commits.failure == nil)
        for index in links.indices {
            if links[index].needsReport(of: condition) {
                actions.append(.send(.report(makeReport(condition, for: index)), to: [links[index].peer]))
            }
            links[index].isReportDue = false
        }
    }

    private mutating func makeReport(_ condition: NodeCondition, for index: Int) -> Report {
        var report = Report(condition: condition)
        report.holdings = links[index].unreportedHoldings.map { .init(partition: $0, holding: self[$0].holding) }
        let advancedLanes = links[index].unreportedLanes.filter {
            links[index].reportedPartitions.contains($0.partition)
        }
        report.advances = advancedLanes.sorted().map { LanePosition($0, self[$0.partition].durable[$0.origin]) }
        for partition in links[index].unreportedHoldings.union(links[index].newlyShared)
        where self[partition].holding.hasRecords && links[index].holdings[partition.index].hasRecords {
            guard !links[index].reportedPartitions.contains(partition) else { continue }
            links[index].reportedPartitions.insert(partition)
            report.wholeHeads.append(.init(partition: partition, heads: self[partition].durable))
        }
        links[index].reportedCondition = condition
        links[index].unreportedHoldings = PartitionSet()
        links[index].newlyShared = PartitionSet()
        links[index].unreportedLanes = []
        return report
    }

    private mutating func receive(_ report: Report, on index: Int, at now: Moment) {
        let changesEverything = !links[index].hasReported || links[index].condition != report.condition
        if changesEverything { reviewEverything() }
        links[index].hasReported = true
        links[index].condition = report.condition
        let lackedNothing = links[index].wanted.isEmpty
        for position in report.advances { peerAdvanced(to: position, on: index) }
        if lackedNothing, !links[index].wanted.isEmpty, !changesEverything {
            links[index].nextFetchAt = max(links[index].nextFetchAt, now.uptime + ReplicaLimits.fetchDelay)
        }
        for change in report.holdings { peerHoldingChanged(change, on: index) }
        for whole in report.wholeHeads where self[whole.partition].holding.hasRecords {
            links[index].heads[whole.partition] = whole.heads
            resetCatchUpTarget(whole.partition, on: index)
        }
        // A write to any shard may be waiting for its spare copy in the directory.
        let advancesDirectory = report.advances.contains { $0.lane.partition == .directory }
        if changesEverything || advancesDirectory || !report.holdings.isEmpty || !report.wholeHeads.isEmpty {
            answerAllWrites(at: now)
        } else {
            for position in report.advances { answerWrites(in: position.lane.partition, at: now) }
        }
    }

    private mutating func peerHoldingChanged(_ change: Report.HoldingChange, on index: Int) {
        let partition = change.partition
        let former = links[index].holdings[partition.index]
        links[index].holdings[partition.index] = change.holding
        if !change.holding.hasRecords {
            links[index].forget(partition)
        } else if !former.hasRecords {
            links[index].newlyShared.insert(partition)
        }
        if change.holding.isWhole, !former.isWhole { resetCatchUpTarget(partition, on: index) }
        unreviewed.insert(partition)
        changedRoles.insert(partition)
    }

    /// Takes the peer's present heads as the ones to catch up with.
    mutating func resetCatchUpTarget(_ partition: Partition, on index: Int) {
        guard let heads = links[index].heads[partition] else { return }
        links[index].targets[partition] = self[partition].holding.isCaughtUp ? nil : heads
        for dot in heads.dots where !self[partition].accepted.covers(dot) {
            links[index].wanted.insert(Lane(partition, dot.origin))
        }
        unreviewed.insert(partition)
    }
}
