import TocsinDispatch
import TocsinReplication

/// The push service that every node sends to.
final class Provider {
    var slowness = FaultState()
    var throttling = FaultState()

    private unowned let simulation: Simulation
    private let timeline: Timeline

    init(_ simulation: Simulation) {
        self.simulation = simulation
        timeline = simulation.timeline
    }

    func send(_ delivery: Delivery, from node: Node) throws {
        let (outcome, delay) = answer(to: node)
        simulation.note(
            "\(node.name) pushes \(delivery.message.key.name) to \(delivery.recipient.rawValue): \(outcome)")
        simulation.hash(delivery.message.dot.wireBytes + Array("\(delivery.recipient.rawValue)".utf8))
        try simulation.pushes.sendStarted(delivery, on: node, outcome: outcome, after: delay)
        let travel = timeline.span(milliseconds: 0...5)
        timeline.after(travel) { [self] in
            if outcome == .delivered, node.isRunning { try simulation.pushes.arrived(delivery, from: node) }
        }
        timeline.after(travel + delay) { try node.run { $0.dispatch(.sendFinished(delivery, outcome)) } }
    }

    private func answer(to node: Node) -> (SendOutcome, Duration) {
        if node.machine.providerOutage.isPresent {
            return (.unreachable, timeline.span(milliseconds: timeline.chance(80) ? 1...100 : 5000...10000))
        }
        let delay = timeline.span(milliseconds: slowness.isPresent ? 500...25000 : 5...120)
        guard throttling.isPresent, timeline.chance(70) else { return (.delivered, delay) }
        return (.deferred(retryAfter: timeline.chance(50) ? timeline.span(milliseconds: 0...20000) : nil), delay)
    }
}
