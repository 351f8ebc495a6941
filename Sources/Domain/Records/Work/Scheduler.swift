import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinReplication

/// When each check or rule that this node holds is next to be looked at.
///
/// Every replica keeps one. The topic's owner looks when the time comes, and each standby some seconds later for each
/// rank, by when there is normally nothing left to do.
@CoreActor
final class Rota {
    /// Returns when to look again, if there is any need.
    var attend: @CoreActor (RecordKey) async -> UnixMilliseconds? = { _ in nil }

    private let node: ClusterNode
    private let concurrencyLimit: Int
    private var times: [RecordKey: UnixMilliseconds] = [:]
    private var busy: Set<RecordKey> = []
    private var waiting: ArraySlice<RecordKey> = []
    /// No time is before this, so most ticks look at nothing.
    private var earliest = UnixMilliseconds.max
    private var workerCount = 0

    init(node: ClusterNode, concurrencyLimit: Int) {
        self.node = node
        self.concurrencyLimit = concurrencyLimit
    }

    func set(_ time: UnixMilliseconds?, for key: RecordKey) {
        times[key] = time
        earliest = min(earliest, time ?? .max)
    }

    func tick() {
        let now = node.time
        guard earliest <= now else { return }
        earliest = .max
        var ranks: [Scope: Int?] = [:]
        var taken: [RecordKey] = []
        for (key, time) in times {
            if time <= now, !busy.contains(key) {
                let rank = ranks[key.scope] ?? node.rank(for: key.scope)
                ranks[key.scope] = rank
                let isDue = rank.map { time + DispatchLimits.standbyPatience.milliseconds * Int64($0) <= now }
                if isDue ?? !node.replica.holding(of: key.scope.shard).hasRecords {
                    taken.append(key)
                    continue
                }
            }
            earliest = min(earliest, time)
        }
        for key in taken { times[key] = nil }
        busy.formUnion(taken)
        waiting += taken
        for _ in 0..<min(concurrencyLimit - workerCount, waiting.count) {
            workerCount += 1
            CoreActor.spawn { await self.work() }
        }
    }

    private func work() async {
        while let key = waiting.popFirst() {
            let next = await attend(key)
            busy.remove(key)
            // A record that came meanwhile may have set an earlier time.
            set([next, times[key]].compactMap(\.self).min(), for: key)
        }
        waiting = []
        workerCount -= 1
    }
}

extension ClusterNode {
    /// This node's place among those that can watch over a topic. One whose disk is full would not see what arrives.
    func rank(for topic: Scope) -> Int? {
        replica.workers(for: topic).filter { replica.isWritable($0) }.firstIndex(of: name)
    }

    /// This node's own version of a resident record.
    subscript(held key: RecordKey) -> Record? { replica.registers[key.scope.shard, key] }
}
