/// How far a node has come in meeting its cluster, or in leaving it.
struct Joining: Sendable {
    var hasTriedSeeds = false
    /// There is nobody to join, so an empty directory is the cluster's.
    var isAlone = false
    /// The nodes that must be in reach, and have no directory, for the cluster to be new. Nil while it cannot be.
    var founders: [NodeName]?
    /// Every member has reported, refused, or had its time to do so.
    var hasMetMembers = false
    var enrolledAt: Duration?
    /// The digest of the last roster that was found to need no record of this node.
    var enrolledInRoster: UInt64?
    var hasBeenMember = false
    var hasHandedOver = false
}

extension Replica {
    /// The record that takes a member out of the cluster, or nil if there is no such member.
    package mutating func removal(of member: NodeName, at now: Moment) -> Draft? {
        guard let enrolment = roster.enrolments[member] else { return nil }
        return Draft(key: Roster.removalKey(member), stamp: nextStamp(above: enrolment.joinedAt, at: now))
    }

    mutating func seedsTried(isAlone: Bool, founders: [NodeName]?) {
        joining.founders = founders
        joining.hasTriedSeeds = true
        joining.isAlone = isAlone
        reviewEverything()
    }

    func ownHeartbeat(withGossip: Bool, at now: Moment) -> Heartbeat {
        Heartbeat(
            pulse: Pulse(node: name, incarnation: incarnation, counter: heartbeat.counter), wallTime: now.wallTime,
            earliestTime: clock.earliestTime(at: now), gossip: withGossip ? liveness.gossip : [])
    }

    mutating func sendHeartbeats(at now: Moment) {
        guard now.uptime >= heartbeat.dueAt else { return }
        heartbeat.counter += 1
        heartbeat.dueAt = now.uptime + Liveness.heartbeatInterval
        let peers = links.map(\.peer).shuffled(using: &random)
        let informed = peers.prefix(ReplicaLimits.gossipFanOut)
        let others = peers.dropFirst(ReplicaLimits.gossipFanOut)
        for (group, withGossip) in [(informed, true), (others, false)] where !group.isEmpty {
            actions.append(.send(.heartbeat(ownHeartbeat(withGossip: withGossip, at: now)), to: Array(group)))
        }
    }

    mutating func reviewLiveness(at now: Moment) {
        guard liveness.changeCount != knownLiveness.changeCount else { return }
        let upNodes = Set(liveness.upNodes)
        for node in upNodes.symmetricDifference(knownLiveness.upNodes).sorted() {
            announce(.livenessChanged(node, isUp: upNodes.contains(node)))
        }
        knownLiveness = (changeCount: liveness.changeCount, upNodes: upNodes)
        reviewEverything()
        answerAllWrites(at: now)
    }

    mutating func reviewJoining(at now: Moment) {
        if !joining.hasMetMembers {
            let answered = roster.names.allSatisfy { hasReported($0) || liveness.hasRefused($0) }
            let hasGreeted = joining.hasTriedSeeds && answered && links.allSatisfy(\.hasReported)
            guard hasGreeted || hasWaitedForMembers(at: now) else { return }
            joining.hasMetMembers = true
            reviewEverything()
        }
        review(.directory, at: now)
        enrol(at: now)
    }

    mutating func reviewReadiness(at now: Moment) {
        if roster.removed.contains(name) { reviewDeparture() }
        guard !isReady, self[.directory].holding.isWhole else { return }
        if commits.failure == nil {
            guard self[.directory].holding.isCaughtUp, roster[name] != nil else { return }
            guard hasWaitedForMembers(at: now) || canServeEverything else { return }
        }
        isReady = true
        clock.review(members: roster.names, own: name, at: now)
        announce(.becameReady)
    }

    mutating func rosterRecordsChanged() {
        let updated = Roster(registers)
        guard updated.digest != roster.digest else { return }
        roster = updated
        reviewEverything()
        announce(.rosterChanged)
    }

    func hasReported(_ node: NodeName) -> Bool {
        node == name || linkIndex(node).map { links[$0].hasReported } == true
    }

    var linkedMembers: [Link] { links.filter { roster[$0.peer] != nil && liveness.isUp($0.peer) } }

    /// Nodes that start together wait for each other here, so that their first writes get all their copies.
    private var canServeEverything: Bool {
        guard !hasGuests else { return false }
        return Partition.shards.allSatisfy { shard in
            self[shard].holding.isAssigned ? self[shard].holding.isCurrent : !servers(of: shard).isEmpty
        }
    }

    private func hasWaitedForMembers(at now: Moment) -> Bool {
        now.uptime - startedAt >= ReplicaLimits.introductionWait
    }

    /// Writes this node's member record when the directory lacks it or has it wrong.
    private mutating func enrol(at now: Moment) {
        guard self[.directory].holding.isCaughtUp, joining.enrolledInRoster != roster.digest else { return }
        let isRemoved = roster.removed.contains(name)
        let enrolled = roster[name]
        if enrolled != nil { joining.hasBeenMember = true }
        let needsRecord = isRemoved ? mayRejoin : enrolled != profile
        guard needsRecord else {
            joining.enrolledInRoster = roster.digest
            return
        }
        // Two nodes that claim one name without meeting would otherwise overwrite each other without pause.
        if let last = joining.enrolledAt, now.uptime - last < ReplicaLimits.enrolmentInterval { return }
        joining.enrolledAt = now.uptime
        let stamp = nextStamp(above: registers[.directory, Roster.removalKey(name)]?.stamp ?? .zero, at: now)
        let joinedAt = isRemoved ? stamp : roster.enrolments[name]?.joinedAt ?? stamp
        let value = Enrolment(profile: profile, joinedAt: joinedAt).wireBytes
        _ = append([Draft(key: Roster.memberKey(name), stamp: stamp, value: value)], to: .directory)
    }

    private var mayRejoin: Bool { startedEmpty && !joining.hasBeenMember }

    mutating func reviewDeparture() {
        guard !joining.hasHandedOver, !mayRejoin, commits.isIdle else { return }
        guard Partition.shards.allSatisfy({ self[$0].holding.phase == .absent }) else { return }
        let members = linkedMembers
        let directory = self[.directory].durable
        guard !members.isEmpty, members.allSatisfy({ $0.heads[.directory]?.covers(directory) ?? false }) else { return }
        guard isHandedOver(.directory) else { return }
        joining.hasHandedOver = true
        // The process may take a while to end, and whatever it stored meanwhile would go with it.
        var holding = self[.directory].holding
        holding.phase = .retiring
        holding.isCaughtUp = false
        setHolding(holding, of: .directory)
        announce(.handoverCompleted)
    }
}
