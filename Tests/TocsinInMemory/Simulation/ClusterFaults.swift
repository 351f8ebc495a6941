import TocsinAccounts
import TocsinCluster
import TocsinDelivery
import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// Breaks a cluster in episodes of a few faults each, and lets it recover between them.
@CoreActor
final class ClusterFaults {
    private enum Fault: CaseIterable {
        case split, oneWayCut, delay, crash, powerCut, pause, failingDisk, clockJump, slowProvider, failingProvider
        case wipe, restore, join, removal

        /// These lose a node's data, so they begin only while every write has its copies.
        var needsCalm: Bool { [.wipe, .restore, .join, .removal].contains(self) }
    }

    private enum Phase {
        case calm(until: Duration)
        case episode(until: Duration)
        case recovery(since: Duration)
        case settling(until: Duration)
    }

    /// A cluster that looks whole may still be fetching what it missed.
    private static let settlingTime = Duration.seconds(3)
    private static let recoveryLimit = Duration.seconds(40)
    private static let machineLimit = 5

    private let world: World
    private var phase: Phase
    private var calmSince: Duration
    private var backup: (machine: MemoryMachine, disk: MemoryDisk)?
    private var leaving: MemoryMachine?
    private var hasWrongClock = false
    /// Once it is set, no further episode begins.
    var isOver = false

    init(_ world: World) {
        self.world = world
        calmSince = .zero
        phase = .calm(until: world.now + world.span(seconds: 3...10))
    }

    var isCalm: Bool { if case .calm = phase { true } else { false } }

    private var cluster: MemoryCluster { world.cluster }
    private var members: [MemoryMachine] { cluster.machines.filter { !$0.hasDeparted } }

    /// Is due before each turn of the clock.
    func act() async throws {
        switch phase {
        case .calm(let end):
            guard !isOver, world.now >= end else { return }
            endCalm()
            phase = .episode(until: world.now + world.span(seconds: 2...14))
            try await beginEpisode()
        case .episode(let end):
            if world.now >= end {
                try heal()
            } else if world.chance(3), let fault = world.pick(Fault.allCases.filter { !$0.needsCalm }) {
                try await inject(fault)
            }
        case .recovery(let since):
            if leaving?.hasDeparted ?? true, cluster.isWhole {
                phase = .settling(until: world.now + Self.settlingTime)
            } else if world.now > since + Self.recoveryLimit {
                throw BrokenPromise(.driver, "the cluster has not recovered since \(since.inSeconds)")
            } else {
                requestRemoval()
            }
        case .settling(let end):
            guard world.now >= end else { return }
            world.note("the cluster is calm")
            calmSince = world.now
            phase = .calm(until: world.now + world.span(seconds: 1...12))
        }
    }

    /// Enters the present calm in the ledger.
    func endCalm() { world.ledger.calms.append(calmSince..<world.now) }

    /// Kills a node for good, which the others must work around.
    func loseNode() async throws {
        guard let machine = world.pick(members) else { return }
        endCalm()
        world.count("fault: lasting crash", "\(machine.name)")
        await machine.crash()
        world.abandonRequests(at: machine)
        phase = .settling(until: world.now + Self.settlingTime)
    }

    private func beginEpisode() async throws {
        if let fault = world.pick(Fault.allCases) { try await inject(fault) }
        for fault in [Fault.split, .delay, .crash] where world.chance(30) { try await inject(fault) }
    }

    private func inject(_ fault: Fault) async throws {
        guard let machine = world.pick(members), let other = world.pick(members.filter { $0 !== machine }) else {
            return
        }
        world.count("fault: \(fault)", "\(machine.name)")
        switch fault {
        case .split:
            if world.chance(30) { cluster.isolate(machine.index, other.index) } else { cluster.isolate(machine.index) }
        case .oneWayCut:
            cluster.network[from: machine.index, to: other.index].isCut = true
        case .delay:
            delayRoutes()
        case .crash, .powerCut:
            if fault == .crash { await machine.crash() } else { await cutPower(of: machine) }
            world.abandonRequests(at: machine)
            if world.chance(40) { try world.start(machine) }
        case .pause:
            machine.isPaused = machine.domain != nil
        case .failingDisk:
            machine.disk.failure = "The disk is broken."
        case .clockJump:
            try await setClockWrong(of: machine)
        case .slowProvider:
            machine.provider.delay = world.span(seconds: 1...3)
        case .failingProvider:
            machine.provider.failure = world.chance(50) ? .unreachable : .deferred(retryAfter: nil)
            guard case .episode(let end) = phase else { return }
            // The pause between tries doubles, so it can be as long as the failure was.
            world.ledger.pushDelays.append(world.now..<(end + (end - world.now) + .seconds(2)))
        case .wipe:
            try await replaceDisk(of: machine, with: nil)
        case .restore:
            try await restore(orBackUp: machine)
        case .join:
            if cluster.machines.count < Self.machineLimit { try world.start(cluster.addMachine()) }
        case .removal:
            if members.count > 3 { leaving = machine }
            requestRemoval()
        }
    }

    private func delayRoutes() {
        for sender in members {
            for receiver in members where world.chance(70) {
                cluster.network[from: sender.index, to: receiver.index].delay = .milliseconds(world.number(in: 1...700))
            }
        }
    }

    private func cutPower(of machine: MemoryMachine) async {
        machine.disk.expectPowerCut()
        await world.turn()
        await machine.cutPower()
    }

    /// A node that runs goes by the members' time, so only one that starts with a wrong clock is misled by it.
    private func setClockWrong(of machine: MemoryMachine) async throws {
        guard !hasWrongClock else { return }
        hasWrongClock = true
        machine.clockError = .seconds(world.pick([-3600, -20, 20, 3600]) ?? 0)
        guard world.chance(40) else { return }
        await machine.crash()
        world.abandonRequests(at: machine)
        try world.start(machine)
    }

    private func restore(orBackUp machine: MemoryMachine) async throws {
        guard let (original, disk) = backup, !original.hasDeparted else {
            backup = (machine, try machine.disk.copy())
            return
        }
        backup = nil
        world.ledger.restores.append(world.now)
        try await replaceDisk(of: original, with: disk)
    }

    private func replaceDisk(of machine: MemoryMachine, with disk: MemoryDisk?) async throws {
        try await machine.replaceDisk(with: disk)
        world.abandonRequests(at: machine)
        try world.start(machine)
    }

    /// The request is repeated until the node has gone, since a fault may have stopped it.
    private func requestRemoval() {
        guard let leaving, !leaving.hasDeparted,
            let domain = world.pick(members.filter { $0 !== leaving && !$0.isPaused })?.domain,
            domain.node.roster[leaving.name] != nil
        else { return }
        CoreActor.spawn {
            try? await ClusterMembers(records: domain.records).remove(
                leaving.name.description, by: domain.operator, copies: CopyCount())
        }
    }

    private func heal() throws {
        world.note("all faults end")
        cluster.heal()
        hasWrongClock = false
        for machine in members {
            machine.isPaused = false
            machine.clockError = .zero
            machine.disk.failure = nil
            machine.provider.delay = .zero
            machine.provider.failure = nil
            try world.start(machine)
        }
        phase = .recovery(since: world.now)
    }
}
