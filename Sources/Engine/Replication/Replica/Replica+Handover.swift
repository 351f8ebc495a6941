/// The copies that a node is about to give up. One is handed over at a time, stretch by stretch.
struct Handovers: Sendable {
    /// One stretch, from its reading until every successor has confirmed it.
    struct Step: Sendable {
        let serial: Int64
        let startedAt: Duration
        /// Nil while it is being read.
        var batch: Batch?
        var unconfirmed: Set<NodeName> = []
    }

    struct Walk: Sendable {
        let partition: Partition
        /// A successor on a new link may have a new disk, so the walk then starts again.
        let successors: [LinkID]
        var confirmed = Heads()
        var step: Step?
    }

    var waiting = PartitionSet()
    var walk: Walk?
    var lastSerial: Int64 = 0
}

// Heads say what a successor had when it last reported. Before a node deletes a copy, it therefore offers each stretch's
// digest to the successors, which read their own rows and confirm it. One that differs is sent the records, and confirms
// when it has flushed them.
extension Replica {
    /// Whether the successors have just confirmed all of this node's copy. If not, they are about to be asked.
    mutating func isHandedOver(_ partition: Partition) -> Bool {
        let heads = self[partition].durable
        if heads.isEmpty { return true }
        if let walk = handovers.walk, walk.partition == partition, walk.successors == successors(of: partition),
            walk.confirmed.covers(heads)
        {
            return true
        }
        handovers.waiting.insert(partition)
        return false
    }

    mutating func continueHandover(at now: Moment) {
        while let partition = handovers.walk?.partition ?? handovers.waiting.first(where: { _ in true }) {
            handovers.waiting.remove(partition)
            guard let successors = successors(of: partition) else {
                handovers.walk = nil
                continue
            }
            if handovers.walk?.successors != successors {
                handovers.walk = Handovers.Walk(partition: partition, successors: successors)
            }
            guard let walk = handovers.walk, currentStep(at: now) == nil else { return }
            if let head = self[partition].durable.dots.first(where: { !walk.confirmed.covers($0) }) {
                return readStretch(of: Lane(partition, head.origin), after: walk.confirmed[head.origin], at: now)
            }
            if partition == .directory { reviewDeparture() } else { review(partition, at: now) }
            handovers.walk = nil
        }
    }

    mutating func stretchRead(_ batch: Batch?, serial: Int64, time: UnixMilliseconds, at now: Moment) {
        guard let batch, currentStep(at: now)?.serial == serial, let walk = handovers.walk else { return }
        let asked = batch.records.isEmpty ? [] : walk.successors.map(\.peer).filter { answersHandovers($0) }
        handovers.walk?.step?.batch = batch
        handovers.walk?.step?.unconfirmed = Set(asked)
        if !asked.isEmpty {
            actions.append(.send(.offer(serial: serial, StretchDigest(of: batch, at: time)), to: asked))
        }
        endStepIfConfirmed()
    }

    mutating func offerAnswered(serial: Int64, isHeld: Bool, on index: Int, at now: Moment) {
        guard let step = currentStep(at: now), step.serial == serial, let batch = step.batch else { return }
        let peer = links[index].peer
        guard isHeld else { return actions.append(.send(.handover(serial: serial, batch), to: [peer])) }
        handovers.walk?.step?.unconfirmed.remove(peer)
        endStepIfConfirmed()
    }

    // MARK: The successor's side

    mutating func offerArrived(serial: Int64, _ digest: StretchDigest, on index: Int) {
        guard self[digest.stretch.lane.partition].holding.isAssigned else { return }
        inspect(digest.stretch, for: .answerOffer(serial: serial, digest, from: links[index].id))
    }

    mutating func handoverArrived(serial: Int64, _ batch: Batch, on index: Int) {
        let stretch = Stretch(lane: batch.lane, after: batch.after, through: batch.through, time: 0)
        guard self[batch.lane.partition].holding.isAssigned, holds(stretch), canTakeRecords else { return }
        queueRepair(batch)
        commits.nextSources.offers.append((serial, links[index].id))
    }

    mutating func answerOffer(serial: Int64, isHeld: Bool, on link: LinkID) {
        guard linkIndex(link) != nil else { return }
        actions.append(.send(.offerAnswer(serial: serial, isHeld: isHeld), to: [link.peer]))
    }

    // MARK: Steps

    /// Nil when the copy is not to be given up now.
    private func successors(of partition: Partition) -> [LinkID]? {
        guard partition == .directory else {
            return self[partition].holding.phase == .retiring ? readySuccessors(for: partition)?.map(\.id) : nil
        }
        let members = linkedMembers
        return roster.removed.contains(name) && !joining.hasHandedOver && !members.isEmpty ? members.map(\.id) : nil
    }

    /// A step that has taken too long is made again, so that no old answer counts.
    private func currentStep(at now: Moment) -> Handovers.Step? {
        guard let step = handovers.walk?.step, now.uptime - step.startedAt < ReplicaLimits.offerTimeout else {
            return nil
        }
        return step
    }

    private mutating func readStretch(of lane: Lane, after: Int64, at now: Moment) {
        handovers.lastSerial += 1
        handovers.walk?.step = Handovers.Step(serial: handovers.lastSerial, startedAt: now.uptime)
        let head = self[lane.partition].durable[lane.origin]
        let stretch = Stretch(lane: lane, after: after, through: head, time: clock.expiryTime(at: now))
        actions.append(.store(.inspect(stretch, purpose: .handOver(serial: handovers.lastSerial))))
    }

    private mutating func endStepIfConfirmed() {
        guard let step = handovers.walk?.step, let batch = step.batch, step.unconfirmed.isEmpty else { return }
        handovers.walk?.confirmed.advance(to: Dot(batch.lane.origin, batch.through))
        handovers.walk?.step = nil
    }
}
