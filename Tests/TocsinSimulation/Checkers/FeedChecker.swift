import TocsinReplication
import TocsinStore

/// A client that follows one owner's feed from replica to replica. It must get every message once and in its lane's
/// order, or be told of a gap, and it must be told of none while its own messages are all there.
final class FeedChecker {
    private let owner: Scope
    private var cursor = Heads()
    private var excused = Heads()
    private var received: [RecordKey: [RecordID]] = [:]
    /// Messages that it has passed, and for which it was told of a gap.
    private var missed: Set<RecordKey> = []
    private var lastReceived: [Origin: Int64] = [:]
    private var settings: [RecordKey: Record] = [:]
    /// Rises with every request, so that the answer to an abandoned one is ignored.
    private var requestCount = 0
    private unowned let simulation: Simulation

    init(of owner: Scope, in simulation: Simulation) {
        self.owner = owner
        self.simulation = simulation
    }

    func read() {
        let timeline = simulation.timeline
        guard let node = timeline.pick(servers) else { return }
        requestCount += 1
        let query = query(limit: timeline.pick([1, 3, 100]) ?? 1)
        let time = node.replica.expiryTime(at: node.moment)
        node.useStore { [self, request = requestCount] store in
            guard request == requestCount, let page = try? store.changes(query, at: time) else { return false }
            try take(page, from: node)
            return page.hasMore
        } then: { [self] _, hasMore in
            if hasMore, timeline.chance(80) { read() }
        }
    }

    /// Once the cluster has settled, reads what remains and checks that nothing is left.
    func readToEnd() throws {
        let ledger = simulation.ledger
        try readRest()
        for id in ledger.ids where id.partition == owner.shard && !ledger.destroyed.contains(id) {
            guard let record = ledger.records[id], record.key.scope.owner == owner else { continue }
            if record.key.kind == .message, !cursor.covers(id.dot), !simulation.mayHaveExpired(record.key),
                !ledger.isDeleted(record.key, in: id.partition)
            {
                throw violation("never reached \(record.key.label)")
            }
            guard record.key.kind == .storedSetting, !ledger.isDeleted(record.key, in: id.partition),
                !ledger.versions(of: record.key, in: id.partition).contains(where: isLost)
            else { continue }
            if settings[record.key].map({ Ledger.isNewer(record, than: $0) }) ?? true {
                throw violation("never learned of \(id), a version of \(record.key.label)")
            }
        }
    }

    /// A replica that stops at a damaged row is passed over at once, as the server does. The reader waits only where
    /// all of them stop.
    private func readRest() throws {
        var stopped: [NodeName: [Dot]] = [:]
        var movedAt = simulation.timeline.now
        while true {
            guard let node = simulation.timeline.pick(servers.filter { stopped[$0.name] == nil }) else {
                guard !stopped.isEmpty else { throw violation("has no server") }
                try waitForWriteOff(of: Set(stopped.values.joined()), since: movedAt)
                stopped = [:]
                continue
            }
            let page = try node.store.changes(query(limit: 50), at: node.replica.expiryTime(at: node.moment))
            if page.through != cursor {
                stopped = [:]
                movedAt = simulation.timeline.now
            }
            try take(page, from: node)
            if page.hasMore { continue }
            if page.damaged.isEmpty { return }
            stopped[node.name] = page.damaged
        }
    }

    /// Nodes have to ask each other before they know that no good copy is left. One that was removed while it was out
    /// of reach may have taken its disk with it, or may be about to return.
    private func waitForWriteOff(of dots: Set<Dot>, since start: Duration) throws {
        let ids = dots.sorted().map { RecordID(owner.shard, $0) }
        guard try simulation.faults.existingCopies().isDisjoint(with: ids) else {
            throw violation("has to wait at \(ids), though a good copy exists")
        }
        let hasLostMachine = simulation.machines.contains { $0.membership == .gone }
        let limit = .seconds(5) + (hasLostMachine ? ReplicaLimits.leavingTime : .zero)
        guard simulation.timeline.now - start < limit else { throw violation("still waits at \(ids)") }
        try simulation.timeline.run(for: .milliseconds(500))
    }

    private var servers: [Node] {
        simulation.nodes.filter { $0.isServing && $0.replica.holding(of: owner.shard).canServe }
    }

    private func query(limit: Int) -> ChangeQuery {
        var query = ChangeQuery(scope: owner, kinds: [.message, .storedSetting], after: cursor, limit: limit)
        query.excused = excused
        return query
    }

    private func take(_ page: ChangePage, from node: Node) throws {
        let news = page.news(since: cursor)
        simulation.note("reader \(owner.label) gets \(news.map(\.key.name)) from \(node.name), gap: \(page.hasGap)")
        simulation.hash(page.through.wireBytes)
        guard page.through.covers(cursor) else { throw violation("had its cursor moved back by \(node.name)") }
        for record in news { try take(record, from: node) }
        if page.hasGap { try checkGap(from: node) }
        let ledger = simulation.ledger
        for id in ledger.messageIDs where id.partition == owner.shard && !cursor.covers(id.dot) {
            guard page.through.covers(id.dot), let key = ledger.records[id]?.key, key.scope.owner == owner,
                received[key] == nil, !missed.contains(key), !ledger.isDeleted(key, in: id.partition)
            else { continue }
            guard simulation.mayHaveExpired(key) || ledger.irreparable.contains(id) else {
                throw violation("was led past \(key.label) by \(node.name)")
            }
            guard page.hasGap || excused.covers(id.dot) else {
                throw violation("missed \(key.label) at \(node.name), and was told of no gap")
            }
            missed.insert(key)
        }
        cursor = page.through
        excused = page.excused
    }

    private func take(_ record: Record, from node: Node) throws {
        let id = RecordID(owner.shard, record.dot)
        let ledger = simulation.ledger
        guard ledger.records[id] == record else { throw violation("got a damaged \(id) from \(node.name)") }
        guard record.dot.sequence > lastReceived[record.dot.origin] ?? 0 else {
            throw violation("got \(id) twice or out of order")
        }
        lastReceived[record.dot.origin] = record.dot.sequence
        simulation.totals.feedItems += 1
        let deletions = ledger.deletions(of: record.key, in: id.partition)
        let twins = received[record.key] ?? []
        if !deletions.isEmpty || !twins.isEmpty {
            let held = try node.machine.disk.recordIDs()
            guard !deletions.contains(where: held.contains) else { throw violation("got the deleted \(id)") }
            // A replica that has yet to hear of the first twin cannot know that the second is a repeat.
            guard !twins.contains(where: held.contains) else {
                throw violation("got \(record.key.label) twice, though \(node.name) had both twins")
            }
        }
        if record.key.kind == .message {
            received[record.key, default: []].append(id)
        } else if settings[record.key].map({ Ledger.isNewer(record, than: $0) }) ?? true {
            settings[record.key] = record
        }
    }

    private func checkGap(from node: Node) throws {
        simulation.totals.gaps += 1
        let ledger = simulation.ledger
        let hasCause = ledger.messageIDs.contains { id in
            guard id.partition == owner.shard, !cursor.covers(id.dot), let key = ledger.records[id]?.key else {
                return false
            }
            let isGone =
                ledger.irreparable.contains(id)
                || (ledger.damaged.contains(id) && ledger.isDeleted(key, in: id.partition))
            return key.scope.owner == owner && (simulation.mayHaveExpired(key) || isGone)
        }
        let mayHaveCause = ledger.traceless.contains { id in
            id.partition == owner.shard && !cursor.covers(id.dot) && ledger.irreparable.contains(id)
        }
        guard hasCause || mayHaveCause else {
            throw violation("was told of a gap by \(node.name), though none of its messages was gone")
        }
    }

    private func isLost(_ id: RecordID) -> Bool {
        simulation.ledger.destroyed.contains(id) || simulation.ledger.irreparable.contains(id)
    }

    private func violation(_ text: String) -> Violation { Violation(.feed, "the reader of \(owner.label) \(text)") }
}
