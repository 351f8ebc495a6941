import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Releases the delayed messages of the topics that this node holds, when they are due.
@CoreActor
final class DelayRunner {
    static let concurrencyLimit = 256
    static let retryDelay = Duration.seconds(1)

    private struct Release: ScheduledJob {
        let topic: TopicID
        let name: String
    }

    private let records: Records
    private let held: HeldTopics
    private let publisher: Publisher
    private let scheduler: Scheduler<Release>

    init(records: Records, held: HeldTopics, publisher: Publisher) {
        self.records = records
        self.held = held
        self.publisher = publisher
        scheduler = Scheduler(records: records, concurrencyLimit: Self.concurrencyLimit)
    }

    func start() {
        records.follow(Kinds.delayedMessage) { row in
            // An empty register that has no expiry is given one.
            let time = row.value?.dueAt ?? (row.expiry == nil ? row.stamp.time : nil)
            self.scheduler.set(time, for: Release(topic: row.owner, name: row.name))
        }
        scheduler.start { job in
            do {
                return try await self.release(job)
            } catch {
                return self.records.time + Self.retryDelay.milliseconds
            }
        }
    }

    /// Returns the message's time if that has not come.
    private func release(_ job: Release) async throws(Problem) -> UnixMilliseconds? {
        let key = Kinds.delayedMessage.key(job.topic, job.name)
        guard let row = try await records.read(key), row.value != nil || row.expiry == nil else { return nil }
        // Just above the version that it empties, so that it cannot overwrite a replacement that is on its way.
        let expiry = row.expiry ?? Delays.expiry(ofKeyedAt: records.nextStamp())
        let emptied = key.write(nil, at: row.stamp.successor, expiry: expiry)
        // A message that has outlived its register's lifetime may have been cancelled by a version that has expired.
        guard let delayed = row.value, records.expiryTime < Delays.expiry(ofKeyedAt: row.stamp) else {
            try await records.write([emptied], by: .system)
            return nil
        }
        guard delayed.dueAt <= records.time else { return delayed.dueAt }
        guard let topic = held[job.topic] else { throw Problem(.unavailable) }
        if try await records.message(delayed.id, in: job.topic) == nil {
            try await publisher.publish(ownMessages: [(delayed.id, delayed.draft)], to: topic, with: [emptied])
        } else {
            try await records.write([emptied], by: .system)
        }
        return nil
    }
}
