import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics
import TocsinUnicode

/// Asks the other replicas about each delayed message that was released unconfirmed, as soon as they can be reached,
/// and withdraws it if it had been cancelled or put off.
@CoreActor
final class ReleaseReviewer {
    static let concurrencyLimit = 32
    static let retryMilliseconds: Int64 = 1000

    private struct Review: ScheduledJob {
        let topic: TopicID
        let messageID: String
    }

    private let records: Records
    private let held: HeldTopics
    private let log: IncidentLog
    private let publisher: Publisher
    private let scheduler: Scheduler<Review>

    init(records: Records, held: HeldTopics, log: IncidentLog, publisher: Publisher) {
        self.records = records
        self.held = held
        self.log = log
        self.publisher = publisher
        scheduler = Scheduler(records: records, concurrencyLimit: Self.concurrencyLimit)
    }

    func start() {
        records.follow(Kinds.unconfirmedRelease) { row in
            let time = row.value == nil ? nil : self.records.time
            self.scheduler.set(time, for: Review(topic: row.owner, messageID: row.name))
        }
        scheduler.start { job in
            let isDone = (try? await self.review(job)) ?? false
            return isDone ? nil : self.records.time + Self.retryMilliseconds
        }
    }

    /// Returns false while it is too early to tell.
    private func review(_ job: Review) async throws(Problem) -> Bool {
        let key = Kinds.unconfirmedRelease.key(job.topic, job.messageID)
        guard let row = try await records.read(key), let release = row.value else { return true }
        let register = Kinds.delayedMessage.key(job.topic, release.register)
        let (found, isConclusive) = await records.quorumLookup([register.address], of: job.topic)
        // Until this node has the latest version, it may also lack what the others have released.
        guard isConclusive, try await records.read(register)?.stamp == found.stamp(of: register) else { return false }

        let done = key.write(nil, at: row.stamp.successor, expiry: row.expiry)
        let isReplaced = found[register].map { $0.stamp > release.emptiedAt && $0.value?.id != job.messageID } ?? false
        let twins = try await records.ownTwins(ofMessage: job.messageID, in: job.topic)
        let isConfirmed = twins.contains { $0.message?.title != release.title }
        if isReplaced, !isConfirmed { try await withdraw(release, of: job) }
        try await records.write([done], by: .system)
        return true
    }

    /// Tells those who got the message, and resolves its incident unless that has other messages too.
    private func withdraw(_ release: UnconfirmedRelease, of job: Review) async throws(Problem) {
        guard let topic = held[job.topic] else { throw Problem(.unavailable) }
        let title = "Withdrawn: \(release.title.dropFirst(Unconfirmed.titlePrefix.count))"
        var draft = MessageDraft(
            title: title.cut(toByteCount: MessageLimits.titleBytes),
            body: "A node that was cut off sent this delayed message. It has been cancelled or put off.")
        let entry = try await log.entry(for: IncidentKey(key: release.key, messageID: job.messageID, in: job.topic))
        if let incident = entry.history.state.openIncident, incident.messageID == job.messageID,
            incident.messageCount == 1
        {
            draft.key = release.key
            draft.state = .resolved
            // No message can name an incident that has no key.
            if release.key == nil { try await resolve(incident, in: entry, of: topic) }
        }
        let id = Base62.digits(from: derivedHash("withdrawal", Array(job.messageID.utf8)), count: 12)
        try await publisher.publish(ownMessages: [(id, draft)], as: .owed, to: topic, with: [])
    }

    private func resolve(_ incident: IncidentRecord, in entry: IncidentLog.Entry, of topic: TopicState)
        async throws(Problem)
    {
        let stamp = records.nextStamp()
        let end = IncidentAction.resolved(incident.answer(by: nil, at: stamp.time))
        let staged = log.stage(end, in: entry, of: topic, generation: incident.generation, at: stamp)
        try await log.commit([staged]) { () throws(Problem) in try await records.write([staged.write], by: .system) }
    }
}
