import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// The part of the trails that says which pushes went into a summary. A storm folds nearly all its messages, so those of
/// one topic share a record.
@CoreActor
final class FoldedTrails {
    static let flushInterval = Duration.milliseconds(500)
    /// Pushes that wait to be written. Further ones are dropped.
    static let backlogLimit = 100_000

    private struct Subject: Hashable {
        let topic: TopicID
        let period: SharedTrailName.Period
    }

    private struct Batch {
        /// That of the message which is kept longest.
        var expiry: UnixMilliseconds?
        var byDevice: [UInt64: SharedTrailEvent] = [:]

        mutating func add(_ message: StoredMessage, for device: Registration) {
            expiry = expiry.flatMap { own in message.expiry.map { max($0, own) } }
            byDevice[device.fingerprint, default: Self.noPushes(to: device)].messageIDs.append(message.id)
        }

        private static func noPushes(to device: Registration) -> SharedTrailEvent {
            SharedTrailEvent(
                TrailEvent(
                    user: device.user, device: device.id, platform: device.platform, status: .notPaged, attempt: nil))
        }
    }

    private let records: Records
    private var unwritten: [Subject: Batch] = [:]
    private var unwrittenCount = 0
    private var writingCount = 0
    private var ticker: Ticker?

    init(records: Records) { self.records = records }

    func start() {
        ticker = records.every(Self.flushInterval) {
            if !self.unwritten.isEmpty { CoreActor.spawn { await self.flush() } }
        }
    }

    func stop() async {
        ticker?.stop()
        await flush()
    }

    func note(_ message: StoredMessage, foldedFor device: Registration) {
        guard unwrittenCount + writingCount < Self.backlogLimit else { return }
        unwrittenCount += 1
        let subject = Subject(topic: message.topic, period: .ofFolds(at: message.stamp))
        unwritten[subject, default: Batch(expiry: message.expiry)].add(message, for: device)
    }

    private func flush() async {
        var writes: [Partition: [RecordWrite]] = [:]
        for (subject, batch) in unwritten {
            writes[subject.topic.scope.shard, default: []] += records.writes(
                of: Array(batch.byDevice.values), in: subject.topic, subject.period, expiry: batch.expiry)
        }
        let count = unwrittenCount
        unwritten = [:]
        unwrittenCount = 0
        writingCount += count
        let tasks = writes.values.map { writes in
            CoreActor.spawn { [records] in _ = try? await records.write(writes, by: .system) }
        }
        for task in tasks { await task.value }
        writingCount -= count
    }
}
