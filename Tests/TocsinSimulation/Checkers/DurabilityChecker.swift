import TocsinReplication

/// A write that is answered with some number of copies has been flushed by that many machines, and has a second copy
/// whenever a healthy replica could have made one.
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
        guard receipt.copies < 2, let peer = healthyReplica(of: partition, for: node, since: local.startedAt) else {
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
            || simulation.mayHaveExpired(record.key) || ledger.damaged.contains(id)
        guard mayBeDropped else { return holders[id]?.count ?? 0 }
        return flushedThrough[Lane(partition, record.dot.origin)]?.values.count { $0 >= record.dot.sequence } ?? 0
    }

    private func healthyReplica(of partition: Partition, for node: Node, since start: Duration) -> Node? {
        // A disk that has failed is tried again once a second.
        let since = start - .seconds(2)
        guard node.machine.isHealthy(since: since) else { return nil }
        return simulation.nodes.first { peer in
            peer !== node && peer.machine.isHealthy(since: since) && peer.rosterChangedAt <= since
                && peer.replica.holding(of: partition).isCurrent && peer.replica.holding(of: partition).isAssigned
                && simulation.network.isSound(between: node.machine, and: peer.machine, since: since)
        }
    }
}
