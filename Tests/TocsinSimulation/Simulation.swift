import TocsinReplication

/// One cluster's history, which follows from a seed: the real replica, dispatcher and store on every node, among
/// simulated networks, disks, clocks, clients and providers.
package final class Simulation {
    package static let nodeLimit = 25
    /// How long a healed cluster may take to settle. Retries of pushes back off for up to a minute.
    private static let settlingLimit = Duration.seconds(150)
    /// Audits start ten minutes apart, and a record may need two of them to reach every replica.
    private static let auditLimit = Duration.seconds(1400)

    let timeline: Timeline
    let scenario: Scenario
    var machines: [Machine] = []
    var totals = Totals()
    let ledger = Ledger()

    private(set) lazy var network = Network(self)
    private(set) lazy var provider = Provider(self)
    private(set) lazy var workload = Workload(self)
    private(set) lazy var faults = FaultInjector(self)
    private(set) lazy var durability = DurabilityChecker(self)
    private(set) lazy var availability = AvailabilityChecker(self)
    private(set) lazy var pushes = PushChecker(self)
    private(set) lazy var repeats = RepeatChecker(self)

    private let log: ((String) -> Void)?
    private var trace = Fingerprint()

    init(seed: UInt64, nodeLimit: Int, log: ((String) -> Void)?, adjust: (inout Scenario) -> Void = { _ in }) {
        enableInvariantChecks()
        var random = SeededGenerator(seed: seed)
        var scenario = Scenario(using: &random, nodeLimit: nodeLimit)
        adjust(&scenario)
        self.scenario = scenario
        self.log = log
        timeline = Timeline(random: random)
    }

    /// Runs a seed. `log` is told each step, and has no effect on the history.
    package static func run(seed: UInt64, nodeLimit: Int = nodeLimit, log: ((String) -> Void)? = nil) -> Outcome {
        let simulation = Simulation(seed: seed, nodeLimit: nodeLimit, log: log)
        defer { simulation.dismantle() }
        var violation: Violation?
        do {
            try simulation.play()
        } catch {
            violation = error as? Violation ?? Violation(.driver, "\(error)")
        }
        simulation.totals.simulatedTime = simulation.timeline.now
        return Outcome(
            violation: violation, traceHash: simulation.trace.value, nodeCount: simulation.scenario.nodeCount,
            hasFailures: simulation.scenario.hasFailures, totals: simulation.totals)
    }

    /// The bytes that one node of a settled, idle cluster sends in a second, before framing and TLS.
    package static func idleBytesPerSecond(nodeCount: Int) throws -> Int {
        let simulation = Simulation(seed: 1, nodeLimit: nodeCount, log: nil) { $0.nodeCount = nodeCount }
        defer { simulation.dismantle() }
        try simulation.startCluster()
        try simulation.timeline.run(for: .seconds(30))
        let before = simulation.network.byteCount
        let seconds = 60
        try simulation.timeline.run(for: .seconds(seconds))
        return (simulation.network.byteCount - before) / seconds / nodeCount
    }

    var nodes: [Node] { machines.compactMap(\.node) }
    /// The machines that the operator means to keep.
    var members: [Machine] { machines.filter { $0.membership == .member } }

    func machine(named name: NodeName) -> Machine? { machines.first { $0.name == name } }

    func note(_ text: @autoclosure () -> String) { log?("\(timeline.now.milliseconds) \(text())") }

    func hash(_ bytes: [UInt8]) {
        trace.add(timeline.now.milliseconds)
        trace.add(bytes: bytes)
    }

    func addMachine() throws -> Machine {
        let machine = try Machine(index: machines.count, in: self)
        machines.append(machine)
        return machine
    }

    func startCluster() throws {
        for _ in 0..<scenario.nodeCount { _ = try addMachine() }
        for machine in machines { timeline.after(timeline.span(milliseconds: 0...300)) { try machine.start() } }
        try timeline.run(for: .milliseconds(500))
    }

    func dismantle() {
        for machine in machines { machine.halt(losingPower: true) }
        timeline.cancelAll()
    }

    private func play() throws {
        note("\(scenario)")
        try startCluster()
        workload.start()
        pushes.startWatching()
        try timeline.run(for: timeline.span(milliseconds: 0...2000))
        faults.start()
        try timeline.run(for: scenario.duration)
        workload.stop()
        try faults.heal()
        try settle()
        if scenario.lingers {
            try timeline.run(for: .seconds(35))
            try settle()
        }
        for reader in workload.readers { try reader.readToEnd() }
    }

    private func settle() throws {
        let convergence = ConvergenceChecker(self)
        let start = timeline.now
        // Waiting for the next audit costs more than the rest of a run, so most runs bring it on by a restart.
        var hurriesAudit = ledger.needsAudit && timeline.chance(90)
        while true {
            let waited = timeline.now - start
            try timeline.run(for: max(.seconds(1), waited / 5))

            if waited > .seconds(20) {
                try faults.startAfreshIfStranded()
                try faults.redirectLostLeavers()
            }
            if let violation = convergence.unsettledNode() ?? pushes.missingPush() {
                if waited > Self.settlingLimit { throw violation }
            } else if let violation = try convergence.differingContent() {
                if waited > (ledger.needsAudit ? Self.auditLimit : Self.settlingLimit) { throw violation }
                guard hurriesAudit, waited > .seconds(5) else { continue }
                hurriesAudit = false
                for machine in members {
                    machine.halt(losingPower: false)
                    try machine.start()
                }
            } else {
                return
            }
        }
    }
}
