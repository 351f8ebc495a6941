import TocsinReplication

/// Every record that any disk has stored, and what faults have done to them. It shares no logic with the product.
final class Ledger {
    struct PartitionKey: Hashable {
        let partition: Partition
        let key: RecordKey
    }

    private(set) var records: [RecordID: Record] = [:]
    /// In the order in which they were first stored.
    private(set) var ids: [RecordID] = []
    private(set) var messageIDs: [RecordID] = []
    private(set) var versions: [PartitionKey: [RecordID]] = [:]
    /// Records whose every copy a fault destroyed. They may come back, from a backup or a frame in flight.
    private(set) var destroyed: Set<RecordID> = []
    /// Records whose row was garbled or removed on some disk.
    var damaged: Set<RecordID> = []
    /// Those of them of which, at some time, no machine had a good copy.
    var irreparable: Set<RecordID> = []
    /// Those whose row vanished before it was indexed, from a node that stopped before it noticed. Nothing on that node
    /// tells whose they were.
    var traceless: Set<RecordID> = []
    private(set) var messageIDsByTopic: [Scope: [RecordID]] = [:]
    /// The spare copies in the directory that hold each record.
    private(set) var spareCopies: [RecordID: [Dot]] = [:]
    /// When each message should expire by the true time.
    var trueExpiries: [RecordKey: UnixMilliseconds] = [:]

    /// Replicas may have equal heads and different records, which only an audit finds.
    var needsAudit: Bool { !damaged.isEmpty || !destroyed.isEmpty }

    static func isNewer(_ first: Record, than second: Record) -> Bool {
        (first.stamp.rawValue, first.dot.origin.rawValue, first.dot.sequence)
            > (second.stamp.rawValue, second.dot.origin.rawValue, second.dot.sequence)
    }

    /// Returns whether the record is new.
    func add(_ record: Record, to partition: Partition) throws -> Bool {
        let id = RecordID(partition, record.dot)
        if let known = records[id] {
            guard known != record else { return false }
            throw Violation(.durability, "\(id) names two writes, \(known.key.label) and \(record.key.label)")
        }
        records[id] = record
        ids.append(id)
        if record.key.kind == .message {
            messageIDs.append(id)
            messageIDsByTopic[record.key.scope, default: []].append(id)
        }
        if record.key.kind == .spareCopy, !record.value.isEmpty {
            let spare = try SpareCopy(wireBytes: record.value)
            for held in spare.records { spareCopies[RecordID(spare.partition, held.dot), default: []].append(id.dot) }
        }
        versions[PartitionKey(partition: partition, key: record.key), default: []].append(id)
        return true
    }

    func versions(of key: RecordKey, in partition: Partition) -> [RecordID] {
        versions[PartitionKey(partition: partition, key: key)] ?? []
    }

    /// The deletions, stored anywhere, that end a key.
    func deletions(of key: RecordKey, in partition: Partition) -> [RecordID] {
        let scopes = key.scope == key.scope.owner ? [key.scope] : [key.scope, key.scope.owner]
        let keys = scopes.map { RecordKey(.deletion, $0) }.filter { $0 != key }
        return keys.flatMap { versions(of: $0, in: partition) }
    }

    func isDeleted(_ key: RecordKey, in partition: Partition) -> Bool { !deletions(of: key, in: partition).isEmpty }

    /// The greatest version of a key among those that cannot have been lost.
    func survivingWinner(of key: RecordKey, in partition: Partition) -> Record? {
        versions(of: key, in: partition).filter { !destroyed.contains($0) }.compactMap { records[$0] }
            .max { Self.isNewer($1, than: $0) }
    }

    /// Whether a message's life is over by the true time, or will be within `slack` milliseconds.
    func mayHaveExpired(_ key: RecordKey, at time: UnixMilliseconds, slack: Int64) -> Bool {
        trueExpiries[key].map { $0 <= time + slack } ?? false
    }

    func copiesDestroyed(before: Set<RecordID>, after: Set<RecordID>) {
        let lost = before.subtracting(after)
        destroyed.formUnion(lost)
        // What a lost record had overwritten or deleted was rightly dropped, and is lost with it.
        for id in ids where !after.contains(id) && !destroyed.contains(id) {
            if replacements(of: id).contains(where: lost.contains) { destroyed.insert(id) }
        }
    }

    /// The records that overwrite or delete one.
    func replacements(of id: RecordID) -> [RecordID] {
        guard let record = records[id] else { return [] }
        let newer = versions(of: record.key, in: id.partition).filter { other in
            record.key.kind != .message && records[other].map { Self.isNewer($0, than: record) } == true
        }
        return newer + deletions(of: record.key, in: id.partition)
    }
}

extension Simulation {
    /// Whether a message may be gone without having expired early. Clocks within 30 s of each other count as agreeing,
    /// so a small jump may shift an expiry by that much.
    func mayHaveExpired(_ key: RecordKey) -> Bool {
        ledger.mayHaveExpired(key, at: timeline.wallTime, slack: scenario.faults.contains(.clockJump) ? 32000 : 2000)
    }
}
