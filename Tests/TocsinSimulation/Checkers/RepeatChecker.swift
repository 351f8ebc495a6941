import TocsinDispatch
import TocsinReplication

/// Bounds the pushes that are repeated under faults.
///
/// Whatever fails, no node sends a push that its own disk has on record as done. While nodes only crash, a push is repeated
/// only if the process that sent it has ended, and its standbys repeat at most one window of each topic's.
final class RepeatChecker {
    private struct Push: Hashable {
        let message: RecordID
        let recipient: RecipientID
    }

    private struct Crash: Hashable {
        let process: UInt64
        let topic: Scope
    }

    /// The process that last delivered each push, and the standbys that it was linked to then.
    private var senders: [Push: (node: Node, standbys: [UInt64])] = [:]
    private var repeatCounts: [Crash: Int] = [:]
    private unowned let simulation: Simulation

    init(_ simulation: Simulation) { self.simulation = simulation }

    func sendStarted(_ delivery: Delivery, on node: Node) throws {
        guard senders[Self.push(of: delivery)] != nil else { return }
        for record in node.replica.progressRecords(of: delivery.topic) {
            let isOnRecord = try Progress(wireBytes: record.value).groups.contains { group in
                group.recipients.contains(delivery.recipient) && group.coverage.contains(delivery.message.dot)
            }
            guard isOnRecord else { continue }
            throw violation(delivery, by: node, "though \(record.key.name) had recorded it")
        }
    }

    func arrived(_ delivery: Delivery, from node: Node) throws {
        let standbys = simulation.nodes.filter { peer in
            peer.replica.holding(of: delivery.topic.shard).isCurrent
                && simulation.network.isSound(between: node.machine, and: peer.machine, since: simulation.timeline.now)
        }
        let earlier = senders.updateValue(
            (node, standbys.map { $0.replica.incarnation }), forKey: Self.push(of: delivery))
        guard let earlier, simulation.scenario.hasOnly(Fault.planned + [.crash, .powerCut]) else { return }
        guard !earlier.node.isRunning else {
            throw violation(delivery, by: node, "though \(earlier.node.name) still ran")
        }
        guard earlier.standbys.contains(node.replica.incarnation) else { return }
        let crash = Crash(process: earlier.node.replica.incarnation, topic: delivery.topic)
        repeatCounts[crash, default: 0] += 1
        guard repeatCounts[crash, default: 0] > DispatchLimits.unrecordedSends else { return }
        throw violation(delivery, by: node, "beyond one window of \(earlier.node.name)'s")
    }

    private static func push(of delivery: Delivery) -> Push {
        Push(message: RecordID(delivery.topic.shard, delivery.message.dot), recipient: delivery.recipient)
    }

    private func violation(_ delivery: Delivery, by node: Node, _ text: String) -> Violation {
        Violation(.push, "\(node.name) repeated \(delivery.message.key.label) to \(delivery.recipient), \(text)")
    }
}
