import TocsinReplication

/// Starts the scenario's faults at random, lets them overlap, and ends them all when the run is to settle.
final class FaultInjector {
    unowned let simulation: Simulation
    let timeline: Timeline
    private(set) var isHealed = false
    private(set) var lastChangeAt = Duration.zero
    /// A planned restart waits for the one before it.
    var restarting: Machine?
    private var recoveries: [Int: () throws -> Void] = [:]
    private var lastRecoveryID = 0
    /// The promises hold against one wrong clock, so every jump strikes the same machine.
    private var clockVictim: Machine?
    private var providerVictim: Machine?

    init(_ simulation: Simulation) {
        self.simulation = simulation
        timeline = simulation.timeline
    }

    func start() {
        timeline.after(timeline.span(milliseconds: 0...simulation.scenario.faultGapMilliseconds)) { [self] in
            guard !isHealed else { return }
            start()
            strikeSoon()
        }
    }

    func heal() throws {
        simulation.note("HEAL")
        isHealed = true
        for id in recoveries.keys.sorted() { try recoveries.removeValue(forKey: id)?() }
    }

    /// Ends a fault after a while, or when everything is healed.
    func later(_ recovery: @escaping () throws -> Void) throws {
        guard !isHealed else { return try recovery() }
        lastRecoveryID += 1
        recoveries[lastRecoveryID] = recovery
        let span = timeline.span(milliseconds: timeline.pick([10...500, 500...5000, 3000...25000]) ?? 0...0)
        timeline.after(span) { [self, id = lastRecoveryID] in
            lastChangeAt = timeline.now
            try recoveries.removeValue(forKey: id)?()
            if timeline.chance(20) { strikeSoon() }
        }
    }

    /// A node without peers that has yet to settle on a time has only its own clock, which must then be right.
    func correctUncheckableClock(of node: Node) {
        guard node.machine.clockJumpMilliseconds != 0, node.replica.expiryTime(at: node.moment) == 0 else { return }
        let isAlone = node.replica.roster.names == [node.name] || simulation.members.count == 1
        if isAlone { node.machine.clockJumpMilliseconds = 0 }
    }

    /// Some faults follow closely on another or on its end, while the cluster is still reacting.
    private func strikeSoon() {
        if timeline.chance(50) { simulation.workload.publishSmallBurst() }
        timeline.after(timeline.span(milliseconds: 0...(timeline.chance(60) ? 50 : 700))) { [self] in
            guard !isHealed, let fault = timeline.pick(simulation.scenario.faults),
                let machine = timeline.pick(simulation.machines.filter { $0.membership != .gone })
            else { return }
            simulation.note("FAULT \(fault) at \(machine.name), if it applies")
            guard try inject(fault, at: machine) else { return }
            simulation.totals.faults[fault, default: 0] += 1
            lastChangeAt = timeline.now
            if timeline.chance(25) { strikeSoon() }
        }
    }

    /// Returns whether the fault could be applied.
    private func inject(_ fault: Fault, at machine: Machine) throws -> Bool {
        switch fault {
        case .gracefulRestart: return try restartGracefully(machine)
        case .join: return try join()
        case .liveRemoval: return try remove(machine)
        case .deadRemoval: return try removeDead(machine)
        case .crash: return try crash(machine)
        case .powerCut: return try cutPower(of: machine)
        case .wipe: return try replaceDisk(of: machine, with: Disk.blank())
        case .restore: return try restore(machine)
        case .damagedRow, .missingRow: return try damageRow(on: machine, removingIt: fault == .missingRow)
        case .partition, .oneWayPartition: return try partition(around: machine, bothWays: fault == .partition)
        case .brokenLink, .linkReset, .congestion: return try disturbLink(of: machine, by: fault)
        case .pause:
            try beginFault(machine, \.pause) { try machine.node?.resume() }
        case .slowDisk: try beginFault(machine.disk, \.slowness)
        case .failingDisk: try beginFault(machine.disk, \.failure)
        case .slowProvider: try beginFault(simulation.provider, \.slowness)
        case .deferringProvider: try beginFault(simulation.provider, \.throttling)
        case .unreachableProvider: return try cutOffProvider(from: machine)
        case .clockJump: try jumpClock(of: clockVictim ?? machine)
        }
        return true
    }

    private func beginFault<Subject: AnyObject>(
        _ subject: Subject, _ path: ReferenceWritableKeyPath<Subject, FaultState>,
        then: @escaping () throws -> Void = {}
    ) throws {
        subject[keyPath: path].begin()
        try later { [self, began = timeline.now] in
            simulation.note("the fault of \(began.milliseconds) ends")
            subject[keyPath: path].end(at: timeline.now)
            try then()
        }
    }

    private func jumpClock(of machine: Machine) throws {
        clockVictim = machine
        let seconds = timeline.pick([2, 20, 100, 3600, 3 * 86400, 10 * 365 * 86400]) ?? 0
        machine.clockJumpMilliseconds = Int64(seconds * 1000 * (timeline.chance(50) ? 1 : -1))
        simulation.note("\(machine.name)'s clock is off by \(machine.clockJumpMilliseconds) ms")
        try later { machine.clockJumpMilliseconds = 0 }
    }

    /// While another member can send, the outage outlasts the run: only a standby gets those pushes out.
    private func cutOffProvider(from machine: Machine) throws -> Bool {
        guard providerVictim == nil else { return false }
        providerVictim = machine
        machine.providerOutage.begin()
        try later { [self] in
            guard !isHealed || simulation.members.count == 1 else { return }
            machine.providerOutage.end(at: timeline.now)
            providerVictim = nil
        }
        return true
    }

    private func partition(around machine: Machine, bothWays: Bool) throws -> Bool {
        let inside = simulation.machines.filter { $0 === machine || timeline.chance(25) }
        let outside = simulation.machines.filter { other in !inside.contains { $0 === other } }
        let outward = inside.flatMap { from in outside.map { (from, $0) } }
        let inward = outward.map { ($1, $0) }
        if bothWays {
            try cut(outward + inward)
        } else {
            try cut(timeline.chance(50) ? outward : inward)
        }
        return !outside.isEmpty
    }

    private func cut(_ routes: [(Machine, Machine)]) throws {
        let network = simulation.network
        simulation.note("cut \(routes.map { "\($0.name)>\($1.name)" })")
        for (from, to) in routes { network[from, to].cut.begin() }
        try later { [self] in
            simulation.note("mended \(routes.map { "\($0.name)>\($1.name)" })")
            for (from, to) in routes { network[from, to].cut.end(at: timeline.now) }
            network.retransmit()
        }
    }

    private func disturbLink(of machine: Machine, by fault: Fault) throws -> Bool {
        guard let peer = timeline.pick(simulation.nodes.map(\.machine).filter { $0 !== machine }) else { return false }
        let network = simulation.network
        if fault == .brokenLink {
            try cut([(machine, peer), (peer, machine)])
        } else if fault == .linkReset {
            try machine.node?.run { try $0.closeLink(to: peer) }
        } else {
            let tell: Node.Work = {
                $0.handle(.congestionChanged(peer.name, isCongested: network[machine, peer].congestion.isPresent))
            }
            network[machine, peer].congestion.begin()
            try machine.node?.run(tell)
            try later { [self] in
                network[machine, peer].congestion.end(at: timeline.now)
                try machine.node?.run(tell)
            }
        }
        return true
    }
}
