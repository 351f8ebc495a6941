import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinReplication

/// Raises and resolves the alarms of the checks that this node holds.
@CoreActor
final class CheckRunner {
    static let concurrencyLimit = 128
    static let retryMilliseconds: Int64 = 1000
    /// How long a node that may be cut off waits before it takes silence for an alarm after all.
    static let isolationPatienceMilliseconds: Int64 = 10_000

    let rota: Rota
    private let node: ClusterNode
    private let announcer: Announcer

    init(messaging: Messaging) {
        node = messaging.records.node
        announcer = Announcer(messaging: messaging, source: "check")
        rota = Rota(node: node, concurrencyLimit: Self.concurrencyLimit)
        rota.attend = attend
        for shard in Partition.shards {
            for record in node.replica.registers.records(.check, of: shard) { changed(record.key) }
        }
    }

    func changed(_ key: RecordKey) {
        guard CheckState.kinds.contains(key.kind) else { return }
        let check = key.sibling(.check)
        rota.set(CheckState(check) { node[held: $0] }?.nextStep()?.time, for: check)
    }

    private func attend(to key: RecordKey) async -> UnixMilliseconds? {
        let shard = key.scope.shard
        guard let own = CheckState(key, reading: { node[held: $0] })?.nextStep(servedSince: node.servedSince(shard))
        else { return nil }
        guard own.time <= node.time else {
            // A peer may yet tell of having served the shard all along, which would bring the time forward.
            let served = node.time - node.servedSince(shard)
            return min(own.time, node.time + max(served, Self.retryMilliseconds))
        }
        // A ping may be on other replicas alone, and another owner may have acted already.
        let testimony = await node.testimony(on: CheckState.keys(of: key), in: shard)
        let state = CheckState(key) { testimony.records[$0] }
        guard let step = state?.nextStep(servedSince: node.servedSince(shard)), step.time <= node.time,
            testimony.isConclusive || !step.isForSilence
                || step.time + Self.isolationPatienceMilliseconds <= node.time
        else { return node.time + Self.retryMilliseconds }
        let board = key.sibling(.checkBoard)
        try? await announcer.announce(
            [step.transition], on: board, after: testimony.records[board], through: step.through)
        // After a success the board's record sets the next time, and this one finds nothing to do.
        return node.time + Self.retryMilliseconds
    }
}
