import TocsinReplication

/// Writes wait for no election: a node that serves a partition takes them, and answers in time, whoever else is down.
struct AvailabilityChecker {
    private static let answerLimit = ReplicaLimits.copyWait + .milliseconds(500)

    private unowned let simulation: Simulation

    init(_ simulation: Simulation) { self.simulation = simulation }

    func answered(_ local: LocalWrite, with result: Result<WriteReceipt, WriteRefusal>, on node: Node) throws {
        let labels = local.write.drafts.map(\.key)
        let isHealthy = node.machine.isHealthy(since: local.startedAt)
        if isHealthy, simulation.timeline.now - local.startedAt > Self.answerLimit {
            throw Violation(.availability, "\(node.name) took too long over \(labels.map(\.label))")
        }
        guard local.wasServing, case .failure(let refusal) = result else { return }
        if case .storeFailing = refusal, simulation.scenario.faults.contains(.failingDisk) { return }
        throw Violation(.availability, "\(node.name) refused \(labels.map(\.label)) as \(refusal)")
    }

    /// A node may turn a request down only when no healthy node in its reach has been serving the partition.
    func foundNoServer(for write: Write, on node: Node) throws {
        simulation.note("\(node.name) finds no server for \(write.drafts.map(\.key.label))")
        let since = simulation.timeline.now - .seconds(12)
        let isSpared = simulation.scenario.hasOnly([.join, .liveRemoval])
        let server = simulation.nodes.first { peer in
            peer.machine.isHealthy(since: since) && peer.rosterChangedAt <= since
                && peer.replica.holding(of: write.partition).isCurrent && node.machine.isHealthy(since: since)
                && (peer === node || simulation.network.isSound(between: node.machine, and: peer.machine, since: since))
                && simulation.faults.lastChangeAt <= simulation.timeline.now - .seconds(1)
        }
        guard isSpared || server != nil else { return }
        throw Violation(.availability, "\(node.name) found no server for partition \(write.partition)")
    }

    func unansweredWrite() -> Violation? {
        simulation.nodes.first { !$0.writes.local.isEmpty || !$0.writes.forwarded.isEmpty }
            .map { Violation(.availability, "\($0.name) has not answered a write") }
    }
}
