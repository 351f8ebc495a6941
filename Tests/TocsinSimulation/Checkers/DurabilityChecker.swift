import TocsinReplication

/// A write that is answered with some number of copies has been flushed by that many machines, and has a second copy
/// whenever a healthy member could have made one.
final class DurabilityChecker {
    /// The machines that have flushed each record.
    private var holders: [RecordID: Set<Int>] = [:]
    /// How far each machine has flushed each lane, counting records that were dropped on the way as superseded.
    private var flushedThrough: [Lane: [Int: Int64]] = [:]
    private unowned let simulation: Simulation

    init(_ simulation: Simulation) { self.simulation = simulation }

    func committed(_ commit: Commit, keeping kept: [CommittedBatch], on node: Node) throws {
        let machine = node.machine
        let ledger = simulation.ledger
        let isFlushed = try machine.disk.commitEnded()
        for batch in commit.batches + commit.repairs {
            for record in batch.records where try ledger.add(record, to: batch.lane.partition) {
                guard record.key.kind == .message else { continue }
                if ledger.versions(of: record.key, in: batch.lane.partition).count == 2 { simulation.totals.twins += 1 }
            }
        }
        for batch in commit.batches where isFlushed {
            let through = max(batch.through, flushedThrough[batch.lane]?[machine.index] ?? 0)
            flushedThrough[batch.lane, default: [:]][machine.index] = through
        }
        for batch in kept {
            if batch.isRepair { simulation.totals.repairedRecords += batch.records.count }
            for stored in batch.records {
                let id = RecordID(batch.partition, stored.record.dot)
                simulation.note(
                    "\(node.name) \(batch.isRepair ? "repairs" : "stores") \(id) \(stored.record.key.label)")
                node.noteArrival(of: id)
                if isFlushed { holders[id, default: []].insert(machine.index) }
            }
        }
    }

    func answered(_ local: LocalWrite, with receipt: WriteReceipt, on node: Node) throws {
        let partition = local.write.partition
        for record in receipt.records {
            let flushed = copyCount(of: record, in: partition)
            guard flushed < receipt.copies else { continue }
            throw Violation(
                .durability,
                "\(node.name) reported \(receipt.copies) copies of \(record.key.label); \(flushed) are flushed")
        }
        guard receipt.copies < 2, let peer = healthyPeer(for: local, on: node) else {
            return
        }
        let label = receipt.records.map(\.key.label)
        throw Violation(.durability, "\(node.name) answered \(label) with one copy though \(peer.name) was healthy")
    }

    private func copyCount(of record: Record, in partition: Partition) -> Int {
        let id = RecordID(partition, record.dot)
        let ledger = simulation.ledger
        let mayBeDropped =
            record.key.kind != .message || ledger.isDeleted(record.key, in: partition)
            || simulation.mayHaveExpired(record.key)
        var machines = mayBeDropped ? self.machines(thatFlushed: record.dot, in: partition) : holders[id] ?? []
        for spare in ledger.spareCopies[id] ?? [] {
            machines.formUnion(self.machines(thatFlushed: spare, in: .directory))
        }
        return machines.count
    }

    private func machines(thatFlushed dot: Dot, in partition: Partition) -> Set<Int> {
        Set(flushedThrough[Lane(partition, dot.origin)]?.filter { $0.value >= dot.sequence }.map(\.key) ?? [])
    }

    /// Any member can hold a spare copy. Push progress gets none, and needs a replica.
    private func healthyPeer(for local: LocalWrite, on node: Node) -> Node? {
        // A disk that has failed is tried again once a second.
        let since = local.startedAt - .seconds(2)
        guard node.machine.isHealthy(since: since) else { return nil }
        let needsReplica = local.write.drafts.allSatisfy { $0.key.kind.isProgress }
        return simulation.nodes.first { peer in
            let holding = peer.replica.holding(of: needsReplica ? local.write.partition : .directory)
            return peer !== node && peer.machine.isHealthy(since: since) && peer.rosterChangedAt <= since
                && holding.isCurrent && holding.isAssigned
                && simulation.network.isSound(between: node.machine, and: peer.machine, since: since)
        }
    }
}
