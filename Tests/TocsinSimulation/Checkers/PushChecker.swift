import TocsinDispatch
import TocsinReplication

/// Every recipient is pushed every message that it is owed: at least once, once only while nothing fails, in order for
/// each key, and without undue delay. It is pushed nothing from before it subscribed.
final class PushChecker {
    private struct Push: Hashable {
        let message: RecordKey
        let recipient: RecipientID
    }

    private struct Channel: Hashable {
        let topic: Scope
        let recipient: RecipientID
    }

    private struct Wait: Hashable {
        let push: Push
        let machine: Int
    }

    private var delivered: Set<Push> = []
    /// The same by record, which is quicker to look up.
    private var served: [RecordID: [RecipientID]] = [:]
    /// Until when the provider itself holds up a recipient.
    private var heldUntil: [Channel: Duration] = [:]
    /// Since when a node has been able to send a push that nobody has sent.
    private var waits: [Wait: Duration] = [:]
    private unowned let simulation: Simulation

    init(_ simulation: Simulation) { self.simulation = simulation }

    /// How long a push may stand still. A dead owner is noticed within 3 s. One that lives may claim a send for 30 s,
    /// and then each of up to three ranks waits 10 s more.
    private var delayLimit: Duration {
        simulation.scenario.hasOnly(Fault.planned + [.crash, .powerCut]) ? .seconds(6) : .seconds(65)
    }

    func startWatching() {
        simulation.timeline.after(.seconds(1)) { [self] in
            try checkDelays()
            startWatching()
        }
    }

    func sendStarted(_ delivery: Delivery, on node: Node, outcome: SendOutcome, after delay: Duration) throws {
        let message = delivery.message
        let ledger = simulation.ledger
        guard ledger.records[RecordID(delivery.topic.shard, message.dot)] == message else {
            throw Violation(.push, "\(node.name) pushed a damaged \(message.key.label)")
        }
        guard let since = node.audiences[delivery.topic]?.first(where: { $0.id == delivery.recipient })?.since else {
            return
        }
        // A `since` from a clock that ran far ahead is ignored on purpose, and a node without a majority's time may be
        // unable to tell which clock that was.
        let isSinceSuspect =
            simulation.scenario.faults.contains(.clockJump)
            && since.time > min(simulation.timeline.wallTime, node.replica.time(at: node.moment)) + 20000
        guard message.stamp > since || isSinceSuspect else {
            throw Violation(.push, "\(node.name) pushed \(message.key.label) from before \(delivery.recipient)")
        }
        try checkOrder(of: delivery, since: since, on: node)
        try simulation.repeats.sendStarted(delivery, on: node)
        var hold = delay
        if case .deferred(let requested) = outcome { hold += max(requested ?? .zero, .seconds(60)) }
        guard outcome != .unreachable else { return }
        let channel = Channel(topic: delivery.topic, recipient: delivery.recipient)
        heldUntil[channel] = max(heldUntil[channel] ?? .zero, simulation.timeline.now + hold)
    }

    func arrived(_ delivery: Delivery, from node: Node) throws {
        simulation.totals.pushes += 1
        try simulation.repeats.arrived(delivery, from: node)
        served[RecordID(delivery.topic.shard, delivery.message.dot), default: []].append(delivery.recipient)
        guard !delivered.insert(Push(message: delivery.message.key, recipient: delivery.recipient)).inserted else {
            return
        }
        simulation.totals.duplicatePushes += 1
        guard !simulation.scenario.hasFailures else { return }
        throw Violation(
            .push,
            "\(node.name) repeated \(delivery.message.key.label) to \(delivery.recipient), and nothing had failed")
    }

    /// A push that the surviving records call for and that has not been made.
    func missingPush() -> Violation? {
        let ledger = simulation.ledger
        for topic in simulation.workload.topics {
            let audience = Workload.audience(of: topic) { partition, key in
                let isCertain = !ledger.versions(of: key, in: partition).contains(where: ledger.destroyed.contains)
                return isCertain ? ledger.survivingWinner(of: key, in: partition) : nil
            }
            for (id, push) in undelivered(of: topic, to: audience) where !ledger.destroyed.contains(id) {
                return Violation(.push, "\(push.message.label) was never pushed to \(push.recipient)")
            }
        }
        return nil
    }

    private func undelivered(of topic: Scope, to audience: [Recipient]) -> [(id: RecordID, push: Push)] {
        let ledger = simulation.ledger
        var result: [(RecordID, Push)] = []
        for id in ledger.messageIDsByTopic[topic] ?? [] where !audience.isEmpty {
            let served = self.served[id] ?? []
            guard !audience.allSatisfy({ served.contains($0.id) }), let message = ledger.records[id] else { continue }
            for recipient in audience where message.stamp > recipient.since {
                let push = Push(message: message.key, recipient: recipient.id)
                if !delivered.contains(push), !isExcused(message.key) { result.append((id, push)) }
            }
        }
        return result
    }

    private func isExcused(_ key: RecordKey) -> Bool {
        let ledger = simulation.ledger
        let partition = key.scope.shard
        return ledger.isDeleted(key, in: partition)
            || (!simulation.scenario.faults.isEmpty && simulation.mayHaveExpired(key))
            || ledger.versions(of: key, in: partition).allSatisfy(ledger.irreparable.contains)
    }

    /// A message must follow those with its key and an earlier stamp that reached the sending node before it.
    private func checkOrder(of delivery: Delivery, since: Stamp, on node: Node) throws {
        let message = delivery.message
        let ledger = simulation.ledger
        guard let key = Workload.orderingKey(of: message) else { return }
        let arrival = node.arrivals[RecordID(delivery.topic.shard, message.dot)]
        for (id, push) in undelivered(of: delivery.topic, to: [Recipient(id: delivery.recipient, since: since)]) {
            guard let earlier = ledger.records[id], earlier.stamp < message.stamp,
                Workload.orderingKey(of: earlier) == key, try !isBeyondRepair(id, on: node)
            else { continue }
            let isEarlierInLane = id.dot.origin == message.dot.origin && id.dot.sequence < message.dot.sequence
            let hasArrivedEarlier = (node.arrivals[id] ?? .max) < (arrival ?? 0)
            guard isEarlierInLane || (hasArrivedEarlier && !isBehind(id, oneStampedAfter: message.stamp)) else {
                continue
            }
            throw Violation(
                .push, "\(node.name) pushed \(message.key.label) before \(push.message.name) to \(delivery.recipient)")
        }
    }

    /// Those behind a damaged message may be urgent. They go ahead once they have waited for a while in which no good
    /// copy stayed in reach, or in which the node could store none. A slow disk of its own is no excuse.
    private func isBeyondRepair(_ id: RecordID, on node: Node) throws -> Bool {
        let since = simulation.timeline.now - DispatchLimits.repairPatience
        guard let foundAt = node.foundDamagedAt[id], foundAt <= since else { return false }
        guard node.canRepair(since: since) else { return true }
        return try !simulation.nodes.contains { holder in
            guard holder === node || isInReach(holder, of: node, since: since) else { return false }
            return try holder.storedAt[id] ?? .zero <= since && holder.machine.disk.recordIDs().contains(id)
        }
    }

    /// A backlog is read in each lane's order. Between lanes there is no order for messages that were taken together,
    /// and so closely that one of them was stored behind a later one.
    private func isBehind(_ id: RecordID, oneStampedAfter stamp: Stamp) -> Bool {
        simulation.ledger.messageIDs.contains { other in
            other.partition == id.partition && other.dot.origin == id.dot.origin && other.dot < id.dot
                && simulation.ledger.records[other].map { $0.stamp >= stamp } == true
        }
    }

    private func checkDelays() throws {
        let now = simulation.timeline.now
        var current: [Wait: Duration] = [:]
        for topic in simulation.workload.topics {
            var cache: (audience: [Recipient], undelivered: [(id: RecordID, push: Push)]) = ([], [])
            for node in simulation.nodes where canSend(node, topic) {
                let audience = node.audiences[topic] ?? []
                if audience != cache.audience { cache = (audience, undelivered(of: topic, to: audience)) }
                for (id, push) in cache.undelivered where node.replica.heads(of: id.partition).covers(id.dot) {
                    guard try !simulation.ledger.damaged.contains(id) || hasGoodCopyInReach(of: id, node) else {
                        continue
                    }
                    let wait = Wait(push: push, machine: node.machine.index)
                    let held = heldUntil[Channel(topic: topic, recipient: push.recipient)] ?? .zero
                    let start = max(waits[wait] ?? now, held, simulation.faults.lastChangeAt)
                    current[wait] = start
                    guard now - start > delayLimit else { continue }
                    throw Violation(.push, "\(node.name) sat on \(push.message.label) for \(push.recipient)")
                }
            }
        }
        waits = current
    }

    private func hasGoodCopyInReach(of id: RecordID, _ node: Node) throws -> Bool {
        let since = simulation.timeline.now - .seconds(1)
        return try simulation.nodes.contains { peer in
            try isInReach(peer, of: node, since: since) && peer.machine.disk.recordIDs().contains(id)
        }
    }

    private func isInReach(_ peer: Node, of node: Node, since: Duration) -> Bool {
        let isLinked = simulation.network.isSound(between: node.machine, and: peer.machine, since: since)
        return (peer === node || isLinked) && peer.machine.isHealthy(since: since)
    }

    private func canSend(_ node: Node, _ topic: Scope) -> Bool {
        node.isServing && node.replica.holding(of: topic.shard).isCurrent && !node.machine.providerOutage.isPresent
            && node.machine.isHealthy(since: simulation.timeline.now - .seconds(1))
    }
}
