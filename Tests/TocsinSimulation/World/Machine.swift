import TocsinReplication

/// Counts the faults that act on something, and remembers when the last one ended.
struct FaultState {
    private var count = 0
    private var endedAt = Duration.zero

    var isPresent: Bool { count > 0 }

    func isAbsent(since time: Duration) -> Bool { count == 0 && endedAt <= time }

    mutating func begin() { count += 1 }

    mutating func end(at now: Duration) {
        count -= 1
        endedAt = now
    }
}

/// What outlasts a process: a name, a disk and a wall clock.
final class Machine {
    enum Membership {
        case member
        /// To be removed. It runs until it has handed over.
        case leaving
        case gone
    }

    let index: Int
    let name: NodeName
    let zone: String
    let disk: Disk
    var membership = Membership.member
    private(set) var node: Node?
    private(set) var hasPower = true

    var clockJumpMilliseconds: Int64 = 0
    /// When a fault last destroyed its good copy of each record.
    var copyDestroyedAt: [RecordID: Duration] = [:]
    var pause = FaultState()
    var providerOutage = FaultState()

    private let skewMilliseconds: Int64
    private unowned let simulation: Simulation

    init(index: Int, in simulation: Simulation) throws {
        guard let name = NodeName("n\(index)") else { throw Violation(.driver, "a machine has no valid name") }
        let zoneCount = simulation.scenario.zoneCount
        self.index = index
        self.name = name
        self.simulation = simulation
        zone = zoneCount == 0 ? "" : "z\(index % zoneCount)"
        disk = try Disk()
        skewMilliseconds = Int64(simulation.timeline.number(-50...50))
    }

    var wallTime: UnixMilliseconds { simulation.timeline.wallTime + skewMilliseconds + clockJumpMilliseconds }

    /// One process has run, and has had a sound disk and its share of the processor, from `time` until now.
    func isHealthy(since time: Duration) -> Bool {
        guard let node, node.startedAt <= time, node.slowUntil <= time else { return false }
        return pause.isAbsent(since: time) && disk.slowness.isAbsent(since: time) && disk.failure.isAbsent(since: time)
    }

    func start() throws {
        guard node == nil, membership != .gone else { return }
        simulation.note("\(name) starts")
        hasPower = true
        let seeds = simulation.members.filter { $0 !== self }.prefix(3).map(\.name)
        simulation.ledger.traceless.formUnion(try disk.unnoticedLosses())
        let node = try Node(on: self, seeds: seeds, in: simulation)
        self.node = node
        try node.start()
    }

    /// Ends the process at once. With power, the kernel closes its connections and refuses new ones.
    func halt(losingPower: Bool) {
        hasPower = hasPower && !losingPower
        guard let node else { return }
        simulation.note("\(name) halts\(losingPower ? " without power" : "")")
        self.node = nil
        node.halt(closingLinks: hasPower)
    }
}
