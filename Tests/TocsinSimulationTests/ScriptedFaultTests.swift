import Testing
import TocsinReplication
import TocsinStore

@testable import TocsinSimulation

/// Faults that a seed seldom lines up, struck by hand on a simulated cluster.
@Suite struct ScriptedFaultTests {
    private let topic = Scope(high: 1, low: 1)

    private func withCluster(of nodeCount: Int, _ body: (Simulation) throws -> Void) throws {
        let simulation = Simulation(seed: 1, nodeLimit: nodeCount, log: nil) {
            $0.nodeCount = nodeCount
            $0.faults = [.crash]
        }
        defer { simulation.dismantle() }
        try simulation.startCluster()
        // By then the first audit is over, and the next is ten minutes away.
        try simulation.timeline.run(for: .seconds(10))
        try body(simulation)
    }

    private func publish(at machine: Machine, in simulation: Simulation) throws -> WriteReceipt {
        var receipt: WriteReceipt?
        try machine.node?.run { [topic] node in
            let draft = Draft(key: RecordKey(.message, topic, "m"), stamp: node.replica.nextStamp(at: node.moment))
            try node.submit(Write(partition: topic.shard, drafts: [draft], assurance: .twoCopies)) { receipt = $1 }
        }
        try simulation.timeline.run(for: .seconds(3))
        return try #require(receipt)
    }

    private func hasMessage(_ machine: Machine) -> Bool {
        (try? machine.node?.store.record(for: RecordKey(.message, topic, "m"), in: topic.shard, at: 0)) != nil
    }

    /// Replicas that lose power still count as up when the write comes.
    @Test(arguments: [false, true])
    func withTwoReplicasDownAnotherNodeKeepsTheSecondCopy(losingPower: Bool) throws {
        try withCluster(of: 5) { simulation in
            let replicas = simulation.machines.filter { $0.node?.replica.holding(of: topic.shard).isCurrent == true }
            try #require(replicas.count == 3)
            for machine in replicas.dropFirst() { machine.halt(losingPower: losingPower) }
            try simulation.timeline.run(for: .milliseconds(200))
            #expect(try publish(at: replicas[0], in: simulation).copies == 2)
            replicas[0].halt(losingPower: true)
            for machine in replicas.dropFirst() { try machine.start() }
            try simulation.timeline.run(for: .seconds(15))
            #expect(replicas.dropFirst().map(hasMessage) == [true, true])
        }
    }

    @Test(arguments: [false, true])
    func aLeavingNodeHandsOverARowThatItsSuccessorHasLost(removingRow: Bool) throws {
        try withCluster(of: 2) { simulation in
            let leaver = simulation.machines[0]
            let successor = simulation.machines[1]
            let record = try #require(try publish(at: leaver, in: simulation).records.first)
            try successor.disk.damage(RecordID(topic.shard, record.dot), removingRow: removingRow)
            try #require(try simulation.faults.remove(leaver))
            try simulation.timeline.run(for: .seconds(10))
            #expect(leaver.membership == .gone)
            #expect(hasMessage(successor))
        }
    }
}
