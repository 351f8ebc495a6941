/// What peers have said of one damaged record since it was last reviewed.
struct DamageInquiry: Sendable {
    /// When the store first listed it.
    let listedAt: Duration
    /// Peers that cannot supply it, and when each last said so.
    var answeredAt: [NodeName: Duration] = [:]
    /// A peer has passed it and holds neither it nor its place, so it has expired, been replaced or been written off.
    var isGone = false
    /// The scopes whose entry it may have been, once a peer has narrowed that down.
    var suspects: [Scope]?
}

extension DamageInquiry {
    /// Takes in a batch that covers the record's place and does not have the record.
    fileprivate mutating func peerLacks(_ dot: Dot, answering batch: Batch, from peer: NodeName, at now: Duration) {
        answeredAt[peer] = now
        if let damaged = batch.damaged.first(where: { $0.dot == dot }) {
            if let label = damaged.label { suspects = label.kind.keeping == .entry ? [label.scope] : [] }
            return
        }
        isGone = true
        // A peer that runs 1.0.0 does not say whose entries have expired.
        guard batch.expiredThrough <= batch.lastAbsence else { return }
        let expired = batch.expiredByScope.filter { $0.value >= dot.sequence }.keys.sorted()
        if suspects == nil || !expired.contains(.cluster) { suspects = expired }
    }
}

// The store lists the records that it cannot read. Each peer that holds the partition is asked for them with a fetch.
// One is written off, and readers are let past it, only when no node can bring a good copy that is still wanted.
extension Replica {
    /// Takes the store's latest list, and settles the records about which all peers in reach have answered.
    mutating func reviewDamage(_ listed: [LanePosition], at now: Moment) {
        guard !listed.isEmpty || !damage.isEmpty else { return }
        let earlier = damage
        damage = [:]
        for position in listed where self[position.lane.partition].holding.phase == .active {
            let partition = position.lane.partition
            let inquiry = earlier[position] ?? DamageInquiry(listedAt: now.uptime)
            let isAnswered = links.allSatisfy { !isAsked($0, about: partition) || inquiry.answeredAt[$0.peer] != nil }
            guard isAnswered, canTakeRecords, self[.directory].holding.isCaughtUp else {
                damage[position] = inquiry
                continue
            }
            if inquiry.isGone || (hasHeardEveryone && !awaitsLeaver(since: inquiry.listedAt, at: now)) {
                commits.next.writeOffs.append(WriteOff(position, suspects: inquiry.suspects ?? [.cluster]))
                continue
            }
            damage[position] = DamageInquiry(listedAt: inquiry.listedAt, suspects: inquiry.suspects)
            // Feeds wait at the record until the absent node returns. New writes must not queue up behind it.
            if position.lane.origin == self[partition].ownOrigin, self[partition].isFlushed {
                self[partition].ownOrigin = Origin(using: &random)
            }
        }
    }

    /// Whether a record that a read has found damaged may be about to be repaired: the peers have yet to have their
    /// time to answer, or a good copy is on its way to the disk. Only a disk that refuses writes cuts that short.
    package func expectsRepair(of position: LanePosition, foundAt: Duration, at now: Duration) -> Bool {
        guard commits.failure == nil else { return false }
        if commits.repairs(position) { return true }
        if let inquiry = damage[position] { return now - inquiry.listedAt < ReplicaLimits.inquiryPatience }
        return !upkeep.hasTidyingFailed && upkeep.tidiedAt ?? foundAt <= foundAt
    }

    mutating func sendInquiries(at now: Moment) {
        guard !damage.isEmpty, canTakeRecords else { return }
        for index in links.indices where links[index].fetch == nil && now.uptime >= links[index].nextInquiryAt {
            guard let position = nextInquiry(on: links[index], at: now.uptime) else { continue }
            links[index].fetch = ([], now.uptime)
            links[index].inquiry = position
            // The pause leaves the link's one fetch free for other work.
            links[index].nextInquiryAt = now.uptime + ReplicaLimits.tickInterval
            actions.append(.send(.fetch([LanePosition(position.lane, position.sequence - 1)]), to: [links[index].peer]))
        }
    }

    /// The records about which a peer has said nothing come before those about which it is asked again.
    private func nextInquiry(on link: Link, at now: Duration) -> LanePosition? {
        let asked = damage.filter { isAsked(link, about: $0.key.lane.partition) }
        if let unanswered = asked.filter({ $0.value.answeredAt[link.peer] == nil }).keys.min() { return unanswered }
        return asked.filter { now - $0.value.answeredAt[link.peer, default: now] >= ReplicaLimits.inquiryInterval }.keys
            .min()
    }

    mutating func inquiryAnswered(_ asked: LanePosition, with batches: [Batch], on index: Int, at now: Moment) {
        let peer = links[index].peer
        guard var batch = batches.first(where: { $0.lane == asked.lane }) else {
            // A peer that has come this far and sends nothing has failed to read, and is asked again.
            let lags = links[index].heads[asked.lane.partition]?.covers(asked.dot) == false
            if lags { damage[asked]?.answeredAt[peer] = now.uptime }
            return
        }
        let supplied = Set(batch.records.map(\.dot))
        batch.records.removeAll { damage[LanePosition(asked.lane, $0.dot.sequence)] == nil }
        for position in damage.keys
        where position.lane == asked.lane && position.sequence > batch.after && position.sequence <= batch.through {
            if supplied.contains(position.dot) {
                damage[position] = nil
            } else {
                damage[position]?.peerLacks(position.dot, answering: batch, from: peer, at: now.uptime)
            }
        }
        guard !batch.records.isEmpty, canTakeRecords, self[asked.lane.partition].holding.phase == .active else {
            return
        }
        queueRepair(batch)
    }

    /// Puts back the damaged records of writes that have not been answered yet, which are still in memory. A peer that
    /// was sent only their places would otherwise be counted as a copy.
    func restoringWaitingWrites(in batch: Batch) -> Batch {
        guard !batch.damaged.isEmpty, let waiting = waitingWrites[batch.lane.partition] else { return batch }
        let damaged = Set(batch.damaged.map(\.dot))
        let known = Dictionary(waiting.flatMap(\.records).map { ($0.dot, $0) }) { first, _ in first }
        var restored = batch
        restored.records = (batch.records + damaged.compactMap { known[$0] }).sorted { $0.dot < $1.dot }
        restored.damaged.removeAll { known[$0.dot] != nil }
        restored.expiredThrough = restored.lastAbsence
        return restored
    }

    private func isAsked(_ link: Link, about partition: Partition) -> Bool {
        link.holdings[partition.index].hasRecords && liveness.isUp(link.peer)
    }

    /// Whether a node that was removed a short while ago is out of reach, and may yet come to hand over its shards.
    private func awaitsLeaver(since start: Duration, at now: Moment) -> Bool {
        // A removal's stamp may come from a wrong clock, so this node's own timer bounds the wait too.
        guard now.uptime - start < ReplicaLimits.leavingTime else { return false }
        return nodes(removedAfter: expiryTime(at: now) - ReplicaLimits.leavingTime.milliseconds).contains { leaver in
            let hasHandedOver = lastHoldings[leaver] != nil && partitionCount(at: leaver) == 0
            return !(hasReported(leaver) && isUp(leaver)) && !hasHandedOver
        }
    }

    /// Every member, and every other node that is up, has said which partitions it holds.
    private var hasHeardEveryone: Bool {
        (roster.names + liveness.upNodes).allSatisfy { hasReported($0) && isUp($0) }
    }
}
