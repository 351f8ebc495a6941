import TocsinReplication
import TocsinStore

/// A healed cluster settles: every partition is on exactly its replicas, and they hold what the ledger says survived.
struct ConvergenceChecker {
    private unowned let simulation: Simulation
    private let replicas: [[NodeName]]

    init(_ simulation: Simulation) {
        self.simulation = simulation
        let members = simulation.members.map { Placement.Member(name: $0.name, zone: $0.zone) }
        replicas =
            Partition.shards.map { Placement.replicas(of: $0, among: members, count: 3) }
            + [simulation.members.map(\.name)]
    }

    func unsettledNode() -> Violation? {
        let names = simulation.members.map(\.name).sorted()
        for machine in simulation.machines {
            if machine.membership == .leaving { return violation("\(machine.name) has not handed over") }
            guard machine.membership == .member else { continue }
            guard let node = machine.node, node.isServing else { return violation("\(machine.name) does not serve") }
            guard node.replica.roster.names == names else {
                return violation("\(node.name) has the members \(node.replica.roster.names), not \(names)")
            }
            guard names.allSatisfy({ node.replica.isUp($0) }) else {
                return violation("\(node.name) finds a member down")
            }
            let status = node.replica.status(at: node.moment)
            guard status.isSettled, status.isWritable else { return violation("\(node.name) reports \(status)") }
            for partition in Partition.all {
                let holding = node.replica.holding(of: partition)
                let isReplica = replicas[partition.index].contains(node.name)
                guard isReplica ? holding.isCurrent : holding.phase == .absent else {
                    return violation("\(node.name) has \(holding) of \(partition)")
                }
            }
        }
        return simulation.availability.unansweredWrite()
    }

    func differingContent() throws -> Violation? {
        let ledger = simulation.ledger
        let nodes = simulation.members.compactMap(\.node)
        let disks = try nodes.map { (node: $0, ids: try $0.machine.disk.recordIDs()) }
        for (node, ids) in disks {
            if let stray = ids.filter({ !replicas[$0.partition.index].contains(node.name) }).min() {
                return violation("\(node.name) still has \(stray)")
            }
        }
        for id in ledger.ids {
            guard let record = ledger.records[id] else { continue }
            let holders = disks.filter { replicas[id.partition.index].contains($0.node.name) }
            let deletions = ledger.deletions(of: record.key, in: id.partition)
            var problem: Violation?
            if holders.contains(where: { deletions.contains(where: $0.ids.contains) }) {
                problem = try undeleted(record, id, on: holders)
            } else if record.key.kind == .message {
                problem = missing(record, id, on: holders)
            } else if ledger.versions(of: record.key, in: id.partition).first == id {
                problem = try wrongWinner(of: record.key, in: id.partition, on: holders.map(\.node))
                if problem == nil, record.key.kind == .spareCopy { problem = try unerased(record.key, on: nodes) }
            }
            if let problem { return problem }
        }
        return nil
    }

    private typealias Holders = [(node: Node, ids: Set<RecordID>)]

    private func undeleted(_ record: Record, _ id: RecordID, on holders: Holders) throws -> Violation? {
        for (node, ids) in holders {
            let isReadable = try node.store.record(for: record.key, in: id.partition, at: 0) != nil
            if ids.contains(id) || isReadable || node.replica.registers[id.partition, record.key] != nil {
                return violation("\(node.name) has the deleted \(record.key.label)")
            }
        }
        return nil
    }

    private func unerased(_ spare: RecordKey, on nodes: [Node]) throws -> Violation? {
        let stored = try nodes.first?.store.record(for: spare, in: .directory, at: 0)
        return stored?.value.isEmpty == false ? violation("the spare copy \(spare.name) is still kept") : nil
    }

    private func missing(_ message: Record, _ id: RecordID, on holders: Holders) -> Violation? {
        guard !simulation.mayHaveExpired(message.key), let lacking = holders.first(where: { !$0.ids.contains(id) })
        else { return nil }
        if holders.contains(where: { $0.ids.contains(id) }) {
            return violation("\(lacking.node.name) lacks \(id), \(message.key.label), which another replica has")
        }
        return simulation.ledger.destroyed.contains(id)
            ? nil : Violation(.durability, "\(id), \(message.key.label), is lost, and no fault destroyed its last copy")
    }

    private func wrongWinner(of key: RecordKey, in partition: Partition, on nodes: [Node]) throws -> Violation? {
        let ledger = simulation.ledger
        let least = ledger.survivingWinner(of: key, in: partition)
        var first: Record??
        for node in nodes {
            let stored = try? node.store.record(for: key, in: partition, at: 0)
            if let stored, ledger.records[RecordID(partition, stored.dot)] != stored {
                return violation("\(node.name) has a damaged \(key.label)")
            }
            if let least, stored.map({ Ledger.isNewer(least, than: $0) }) ?? true {
                return violation("\(node.name) lacks \(RecordID(partition, least.dot)), the winner of \(key.label)")
            }
            guard stored == first ?? stored else { return violation("replicas differ on \(key.label)") }
            first = .some(stored)
            // Memory may rightly outlast the only row of a record.
            let wasDamaged = ledger.versions(of: key, in: partition).contains(where: ledger.damaged.contains)
            if key.kind.keeping == .resident, node.replica.registers[partition, key] != stored, !wasDamaged {
                return violation("\(node.name)'s memory and disk differ on \(key.label)")
            }
        }
        return nil
    }

    private func violation(_ text: String) -> Violation { Violation(.convergence, text) }
}
