import TocsinReplication
import TocsinSQLite
import TocsinStore

// Faults that end processes, destroy records or change the members. Each returns whether it could be applied.
extension FaultInjector {
    func restartGracefully(_ machine: Machine) throws -> Bool {
        if let last = restarting, last.membership != .gone, last.node?.isServing != true { return false }
        guard let node = machine.node, node.isServing else { return false }
        restarting = machine
        try node.stop { [self] in try later { try machine.start() } }
        return true
    }

    func crash(_ machine: Machine) throws -> Bool {
        guard machine.node != nil else { return false }
        machine.halt(losingPower: false)
        try later { try machine.start() }
        return true
    }

    func cutPower(of machine: Machine) throws -> Bool {
        guard machine.node != nil else { return false }
        try machine.disk.expectPowerCut()
        timeline.after(timeline.span(milliseconds: 0...900)) { [self] in
            machine.halt(losingPower: true)
            machine.disk.loseUnflushed()
            try later { try machine.start() }
        }
        return true
    }

    func restore(_ machine: Machine) throws -> Bool {
        if let backup = machine.disk.backup {
            machine.disk.backup = nil
            return try replaceDisk(of: machine, with: backup)
        }
        guard let store = machine.node?.store else { return false }
        let backup = try Disk.blank()
        try store.copy(to: backup)
        machine.disk.backup = backup
        timeline.after(timeline.span(milliseconds: 500...10000)) { [self] in
            guard !isHealed, machine.disk.backup != nil, try restore(machine) else { return }
            simulation.totals.faults[.restore, default: 0] += 1
        }
        return false
    }

    func replaceDisk(of machine: Machine, with database: Database) throws -> Bool {
        guard machine.membership == .member else { return false }
        simulation.note("\(machine.name)'s disk is replaced")
        try destroyingRecords(on: machine) {
            machine.halt(losingPower: timeline.chance(50))
            machine.disk.replace(with: database)
            _ = try machine.disk.openStore()
        }
        try later { try machine.start() }
        return true
    }

    func damageRow(on machine: Machine, removingIt: Bool) throws -> Bool {
        let ledger = simulation.ledger
        let kinds: [RecordKind] = [.message, .storedSetting, .residentSetting]
        let ids = try machine.disk.recordIDs().filter { ledger.records[$0].map { kinds.contains($0.key.kind) } == true }
        guard let id = timeline.pick(ids.sorted()) else { return false }
        simulation.note("\(machine.name) \(removingIt ? "loses" : "garbles") \(id)")
        ledger.damaged.insert(id)
        try destroyingRecords(on: machine) { try machine.disk.damage(id, removingRow: removingIt) }
        return true
    }

    func join() throws -> Bool {
        guard simulation.members.count < simulation.scenario.nodeLimit, simulation.machines.count < 40 else {
            return false
        }
        try simulation.addMachine().start()
        return true
    }

    func remove(_ machine: Machine) throws -> Bool {
        // An operator names a node that the cluster lists, and keeps one that works.
        let keepers = simulation.members.filter { $0 !== machine && $0.node?.isServing == true }
        guard machine.membership == .member, keepers.contains(where: { $0.node?.replica.roster[machine.name] != nil })
        else { return false }
        machine.membership = .leaving
        writeRemoval(of: machine)
        return true
    }

    /// The machine is removed while it is down. Some come back, and the others' disks are lost.
    func removeDead(_ machine: Machine) throws -> Bool {
        guard try remove(machine) else { return false }
        machine.halt(losingPower: timeline.chance(50))
        if timeline.chance(40) {
            try later { try machine.start() }
        } else {
            try destroyingRecords(on: machine) { machine.membership = .gone }
        }
        return true
    }

    /// Takes a machine that has handed over out of the run, together with its disk.
    func handoverCompleted(by node: Node) throws {
        let machine = node.machine
        guard machine.membership == .leaving else { throw Violation(.convergence, "\(node.name) left unasked") }
        simulation.note("\(node.name) has handed over")
        let before = try existingCopies()
        machine.membership = .gone
        try copiesGivenUp(before, by: node)
        try node.stop {}
    }

    /// A node has deleted these copies. A record that is lost by that counts as destroyed only if every successor had a
    /// good copy after the node had asked about it, and a fault then destroyed each. No answer can rule that out.
    func copiesGivenUp(_ copies: Set<RecordID>, by node: Node) throws {
        let struck = copies.filter { id in
            guard let offer = node.offers.last(where: { $0.covers(id) }) else { return false }
            return offer.successors.allSatisfy { successor in
                guard let times = simulation.machine(named: successor)?.copyDestroyedAt, !times.isEmpty else {
                    return false
                }
                return ([id] + simulation.ledger.replacements(of: id)).contains { times[$0] ?? .zero >= offer.madeAt }
            }
        }
        guard !struck.isEmpty else { return }
        simulation.ledger.copiesDestroyed(before: struck, after: try existingCopies())
        try noteIrreparable()
    }

    /// The operator asks again for as long as some member lists the machine, since a removal can be lost as well.
    private func writeRemoval(of machine: Machine) {
        timeline.after(timeline.span(milliseconds: 0...20)) { [self] in
            let unaware = simulation.members.compactMap(\.node).filter {
                $0.isServing && $0.replica.roster[machine.name] != nil
            }
            try timeline.pick(unaware)?.run { node in
                guard let draft = node.replica.removal(of: machine.name, at: node.moment) else { return }
                try node.submit(Write(partition: .directory, drafts: [draft], assurance: .everywhere))
            }
            timeline.after(.seconds(3)) { [self] in writeRemoval(of: machine) }
        }
    }

    /// When every whole directory is destroyed, the nodes wait for a member that their fragments name, since it may
    /// have one. Only the operator knows that it is gone for good, and starts them afresh.
    func startAfreshIfStranded() throws {
        let nodes = simulation.nodes
        let isAwaited = { (machine: Machine) in nodes.allSatisfy { $0.replica.roster[machine.name] != nil } }
        guard !nodes.contains(where: { $0.replica.holding(of: .directory).isWhole }),
            simulation.machines.contains(where: { $0.membership == .gone && isAwaited($0) })
        else { return }
        for machine in simulation.members { _ = try replaceDisk(of: machine, with: Disk.blank()) }
    }

    /// Nobody dials a removed node. One that knows no member any more is restarted with a present one to join.
    func redirectLostLeavers() throws {
        for node in simulation.nodes where node.machine.membership == .leaving {
            let known = node.dialing.seeds + node.replica.roster.names
            guard !simulation.members.contains(where: { known.contains($0.name) }) else { continue }
            node.machine.halt(losingPower: false)
            try node.machine.start()
        }
    }

    private func noteIrreparable() throws {
        let ledger = simulation.ledger
        guard !ledger.damaged.isEmpty else { return }
        ledger.irreparable.formUnion(ledger.damaged.subtracting(try existingCopies()))
    }

    /// Tells the ledger which records lose their last copy to a fault.
    private func destroyingRecords(on machine: Machine, _ fault: () throws -> Void) throws {
        let before = try goodCopies(on: machine)
        try fault()
        for id in before.subtracting(try goodCopies(on: machine)) { machine.copyDestroyedAt[id] = timeline.now }
        simulation.ledger.copiesDestroyed(before: before, after: try existingCopies())
        try noteIrreparable()
    }

    /// The records of which any machine has a good copy, whether it is a member or has been removed.
    func existingCopies() throws -> Set<RecordID> {
        try simulation.machines.reduce(into: []) { $0.formUnion(try goodCopies(on: $1)) }
    }

    private func goodCopies(on machine: Machine) throws -> Set<RecordID> {
        guard machine.membership != .gone else { return [] }
        let ids = try machine.disk.recordIDs(withOverwritten: false)
        return ids.filter { machine.node?.replica.holding(of: $0.partition).phase != .dropping }
    }
}
