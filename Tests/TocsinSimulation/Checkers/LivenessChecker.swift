import TocsinReplication

/// One broken link must not make a node find another down while the rest are in touch with both.
struct LivenessChecker {
    private unowned let simulation: Simulation

    init(_ simulation: Simulation) { self.simulation = simulation }

    func accused(_ name: NodeName, by node: Node) throws {
        let since = simulation.timeline.now - .seconds(5)
        guard let accused = simulation.machine(named: name), accused.isHealthy(since: since),
            node.machine.isHealthy(since: since)
        else { return }
        // Gossip goes to a few peers at a time, so the promise is for one broken link and not for one working path.
        let others = simulation.nodes.map(\.machine).filter { $0 !== accused && $0 !== node.machine }
        let areInTouch = others.allSatisfy { other in
            other.isHealthy(since: since) && simulation.network.isSound(between: other, and: accused, since: since)
                && simulation.network.isSound(between: other, and: node.machine, since: since)
        }
        guard !others.isEmpty, areInTouch else { return }
        throw Violation(.liveness, "\(node.name) found \(name) down, though every other node was in touch with both")
    }
}
