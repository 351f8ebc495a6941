import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// The value of a `page` record, which is named after its message and has its stamp. It expires when the paging ends.
struct PageValue: WireCodable {
    let incident: String
    let intervalSeconds: Int64

    func write(to writer: inout ByteWriter) {
        writer.write(incident)
        writer.write(number: intervalSeconds)
    }
}

extension PageValue {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            incident: try reader.text(),
            intervalSeconds: min(try reader.number(), Int64(MessageLimits.repeatSeconds.upperBound)))
    }
}

extension Timetable.Incident {
    init(of message: StoredMessage) {
        self.init(topic: message.record.key.scope, key: message.key, messageID: message.messageID)
    }

    init(topic: Scope, key: String?, messageID: String) {
        self.init(
            topic: topic,
            name: key.map { "k" + Base62.digits(from: derivedHash("incident", Array($0.utf8)), count: 15) } ?? messageID
        )
    }

    /// The record that ends the incident's pages up to a stamp. It lasts as long as any of them could.
    func ending(at stamp: Stamp) -> Draft {
        Draft(
            key: RecordKey(.incidentEnd, topic, "\(name).\(stamp.rawValue)"), stamp: stamp,
            expiry: stamp.time + Int64(MessageLimits.repeatSeconds.upperBound) * 1000 + 60_000)
    }
}

/// Runs a `Timetable` for real: feeds it this node's records, and writes what falls due.
///
/// A repeat is an entry in the topic's log that only dispatch reads. So it is pushed, retried and taken over exactly
/// as a message is, and two nodes that both make it make twins.
@CoreActor
package final class Timers {
    static let pruneInterval = Duration.seconds(5)
    /// Jobs under way. With more, the timetable is not asked for any until they are fewer.
    static let jobLimit = 1000

    private let records: Records
    private let delays: Delays
    private var timetable = Timetable()
    private var isLoaded = false
    private var isLoading = false
    private var prunedAt = SystemClock.monotonic
    private var jobCount = 0
    /// Delayed messages that changed while the store was being read, which may give an earlier version.
    private var changedWhileLoading: Set<RecordKey> = []

    init(records: Records, delays: Delays) {
        self.records = records
        self.delays = delays
    }

    /// Due about ten times a second.
    package func tick() {
        let node = records.node
        guard isLoaded else { return startLoading() }
        if SystemClock.monotonic - prunedAt > Self.pruneInterval {
            prunedAt = SystemClock.monotonic
            timetable.prune(at: node.expiryTime) { topic in
                node.replica.holding(of: topic.shard).hasRecords
                    && RecordKey(.topic, topic).deletions.allSatisfy { node.replica.registers[topic.shard, $0] == nil }
            }
        }
        guard node.replica.isReady, jobCount < Self.jobLimit else { return }
        for job in timetable.takeJobs(at: node.time, rank: { node.replica.workers(for: $0).firstIndex(of: node.name) })
        {
            jobCount += 1
            Task {
                // A release that fails is offered again. A repeat is not: a standby makes it, or the next one follows.
                try? await run(job)
                jobCount -= 1
            }
        }
    }

    /// The message that a repeat stands for. Nil once its paging has ended, when the repeat is not to be pushed.
    package func original(of repeated: StoredMessage) async throws(Problem) -> StoredMessage? {
        guard isLoaded else { throw Problem(.unavailable) }
        guard timetable.isPaging(repeated.messageID, for: .init(of: repeated)) else { return nil }
        return try await message(repeated.messageID, in: repeated.record.key.scope)
    }

    func shardChanged(by committed: [StoredRecord]) {
        for stored in committed where stored.record.key.kind.isListed && stored.isWinner {
            if !isLoaded { changedWhileLoading.insert(stored.record.key) }
            take(stored.record)
        }
    }

    private func take(_ record: Record) {
        let topic = record.key.scope
        switch record.key.kind {
        case .page:
            guard let value: PageValue = record.decoded(), let until = record.expiry else { return }
            let page = Timetable.Page(
                messageID: record.key.name, start: record.stamp, interval: .seconds(value.intervalSeconds), until: until
            )
            timetable.pageOpened(page, for: .init(topic: topic, name: value.incident))
        case .incidentEnd:
            let name = String(record.key.name.prefix { $0 != "." })
            timetable.incidentEnded(
                .init(topic: topic, name: name), at: record.stamp, rememberingUntil: record.expiry ?? 0)
        case .delayedMessage:
            timetable.delayChanged(record.key, dueAt: (record.decoded() as DelayedMessage?)?.dueAt)
        default:
            break
        }
    }

    private func startLoading() {
        guard !isLoading else { return }
        isLoading = true
        Task {
            isLoaded =
                (try? await records.node.forEachListedRecord { if !changedWhileLoading.contains($0.key) { take($0) } })
                != nil
            if isLoaded { changedWhileLoading = [] }
            isLoading = false
        }
    }

    private func run(_ job: Timetable.Job) async throws(Problem) {
        switch job {
        case .release(let key):
            try await delays.release(key)
        case .repeatPage(let topic, let messageID, let number):
            guard let message = try await message(messageID, in: topic) else { return }
            let write = WriteCall(
                [message.repeatDraft(number: number, stamp: records.node.nextStamp())], to: topic.shard,
                assurance: Assurance(copies: 1, awaitsAllReplicas: false), keepsExisting: true)
            _ = try await records.call(write)
        }
    }

    private func message(_ id: String, in topic: Scope) async throws(Problem) -> StoredMessage? {
        try await records.call(LookupCall([RecordKey(.message, topic, id)], in: topic.shard)).first.map(
            StoredMessage.init)
    }
}
