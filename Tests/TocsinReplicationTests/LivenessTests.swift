import Testing

@testable import TocsinReplication

@Suite struct LivenessTests {
    private var liveness = Liveness()
    private var now = Duration.zero

    init() {
        liveness.heard(directlyFrom: "b", at: now)
        liveness.pulseArrived(Pulse(node: "b", incarnation: 1, counter: 10), directly: true, at: now)
        liveness.review(at: now)
    }

    private mutating func pass(ticks: Int) {
        for _ in 0..<ticks {
            now += ReplicaLimits.tickInterval
            liveness.review(at: now)
        }
    }

    private mutating func gossip(counter: Int64, incarnation: UInt64 = 1) {
        liveness.pulseArrived(Pulse(node: "b", incarnation: incarnation, counter: counter), directly: false, at: now)
    }

    @Test mutating func threeSecondsOfSilenceMarkANodeDown() {
        pass(ticks: 30)
        #expect(liveness.isUp("b"))
        pass(ticks: 1)
        #expect(!liveness.isUp("b"))
    }

    @Test mutating func onlyRisingGossipKeepsANodeUp() {
        for counter in Int64(11)...20 {
            pass(ticks: 10)
            gossip(counter: counter)
            #expect(liveness.isUp("b"))
        }
        for _ in 0..<4 {
            pass(ticks: 10)
            gossip(counter: 20)
        }
        #expect(!liveness.isUp("b"))
    }

    @Test mutating func aNodesOwnStallAccusesNobody() {
        now += .seconds(60)
        pass(ticks: 10)
        #expect(liveness.isUp("b"))
    }

    @Test mutating func aRefusalMarksANodeDownAndLateGossipDoesNotReviveIt() {
        liveness.connectionRefused(by: "b")
        gossip(counter: 11)
        #expect(!liveness.isUp("b"))
    }

    @Test mutating func aFirewallThatKeepsRefusingIsOnlyABrokenLink() {
        liveness.connectionRefused(by: "b")
        gossip(counter: 20)
        liveness.connectionRefused(by: "b")
        #expect(liveness.isUp("b"))
    }

    @Test mutating func aRestartedNodeIsUpOnceItsCounterRises() {
        liveness.connectionRefused(by: "b")
        gossip(counter: 1, incarnation: 2)
        #expect(!liveness.isUp("b"))
        gossip(counter: 2, incarnation: 2)
        #expect(liveness.isUp("b"))
    }
}
