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

    /// Its value is its stamp, as the workload's devices and subscriptions have it.
    private func write(_ key: RecordKey, to partition: Partition, at node: Node) throws {
        try node.run { node in
            let stamp = node.replica.nextStamp(at: node.moment)
            let draft = Draft(key: key, stamp: stamp, value: stamp.wireBytes)
            try node.submit(Write(partition: partition, drafts: [draft], assurance: .everywhere))
        }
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

    /// Leaves a message's only good copy on a removed node without power, and has the last member find its own damaged.
    private func strandMessage(in simulation: Simulation) throws -> Record {
        let leaver = simulation.machines[0]
        let member = try #require(simulation.machines[1].node)
        let key = RecordKey(.message, topic, "m")
        try write(key, to: topic.shard, at: member)
        try simulation.timeline.run(for: .seconds(1))
        let record = try #require(try member.store.record(for: key, in: topic.shard, at: 0))
        try #require(try simulation.faults.remove(leaver))
        leaver.halt(losingPower: true)
        try member.machine.disk.damage(RecordID(topic.shard, record.dot), removingRow: false)
        try #require(try feed(at: member.machine).damaged == [record.dot])
        return record
    }

    private func feed(at machine: Machine) throws -> ChangePage {
        let query = ChangeQuery(scope: topic, kinds: [.message], after: Heads(), limit: 10)
        return try #require(machine.node).store.changes(query, at: 0)
    }

    @Test func aDamagedRowIsNotWrittenOffWhileARemovedNodeMayBringItsCopy() throws {
        try withCluster(of: 2) { simulation in
            let member = simulation.machines[1]
            let record = try strandMessage(in: simulation)
            try simulation.timeline.run(for: .seconds(30))
            #expect(try feed(at: member).damaged == [record.dot])
            var backlog = ChangeQuery(scope: topic, kinds: [.message], after: Heads(), limit: 10)
            backlog.endsAtLastEntry = true
            #expect(try member.node?.store.changes(backlog, at: 0).damaged == [record.dot])

            try simulation.machines[0].start()
            try simulation.timeline.run(for: .seconds(10))
            let page = try feed(at: member)
            #expect(page.records.map(\.record) == [record] && !page.hasGap)
        }
    }

    @Test func aReaderWaitsOnlyOnceAtSeveralLostRows() throws {
        try withCluster(of: 1) { simulation in
            let node = try #require(simulation.nodes.first)
            for number in 1...40 { try write(RecordKey(.message, topic, "m\(number)"), to: topic.shard, at: node) }
            try simulation.timeline.run(for: .seconds(2))
            for id in simulation.ledger.messageIDs.dropLast() { try node.machine.disk.damage(id, removingRow: false) }
            #expect(try feed(at: node.machine).damaged.count == 1)
            try simulation.timeline.run(for: .seconds(2))
            let page = try feed(at: node.machine)
            #expect(page.records.map(\.record.key.name) == ["m40"] && page.hasGap)
        }
    }

    /// The removed node is giving up its copy, and takes no more progress records, when its successor stops.
    @Test(arguments: Array(stride(from: 0, to: 100, by: 10)))
    func aRemovedNodeRepeatsNoPushWhenTheLastMemberStops(afterMilliseconds delay: Int) throws {
        try withCluster(of: 2) { simulation in
            let topic = simulation.workload.topics[0]
            let owner = try #require(simulation.nodes.first { $0.replica.workers(for: topic).first == $0.name })
            let leaver = try #require(simulation.nodes.first { $0 !== owner })
            try write(Workload.deviceKey(0), to: .directory, at: owner)
            try write(Workload.subscriptionKey(0, topic), to: topic.shard, at: owner)
            try simulation.timeline.run(for: .seconds(1))

            try write(RecordKey(.message, topic, "m"), to: topic.shard, at: owner)
            try #require(try simulation.faults.remove(leaver.machine))
            try simulation.timeline.run(for: .milliseconds(delay))
            try owner.stop {}
            try simulation.timeline.run(for: .seconds(15))
            #expect(!owner.isRunning)
            #expect(simulation.totals.duplicatePushes == 0)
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
