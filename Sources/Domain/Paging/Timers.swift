import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Runs a `Timetable` and `Escalations` for real: feeds them this node's records, and writes what falls due.
///
/// A repeat is an entry in the topic's log that only dispatch reads. So it is pushed, retried and taken over exactly
/// as a message is, and two nodes that both make it make twins.
@CoreActor
package final class Timers {
    static let pruneInterval = Duration.seconds(5)
    /// Jobs under way. With more, the timetable is not asked for any until they are fewer.
    static let jobLimit = 1000

    private let records: Records
    private var timetable = Timetable()
    private var escalations = Escalations()
    private var isLoaded = false
    private var jobCount = 0

    package init(records: Records) { self.records = records }

    package func start() {
        let readings = [
            records.follow(Kinds.incidentEnd) { row in
                let incident = Timetable.Incident(topic: row.owner.scope, name: row.name.incident)
                self.timetable.incidentEnded(incident, at: row.stamp, rememberingUntil: row.expiry ?? 0)
                self.escalations.ended(incident, at: row.stamp)
            },
            records.follow(Kinds.page) { row in
                let page = Timetable.Page(
                    messageID: row.name, start: row.stamp, interval: .seconds(row.value.intervalSeconds),
                    until: row.expiry ?? 0)
                self.timetable.pageOpened(page, for: .init(topic: row.owner.scope, name: row.value.incident))
            },
            records.follow(Kinds.alarm) { row in
                self.escalations.raised(
                    .init(messageID: row.name, stamp: row.stamp, delays: row.value.delays),
                    for: .init(topic: row.owner.scope, name: row.value.incident))
            },
        ]
        CoreActor.spawn { [self] in
            for reading in readings { await reading.value }
            isLoaded = true
            _ = records.every(ReplicaLimits.tickInterval) { self.runDueJobs() }
            _ = records.every(Self.pruneInterval) { self.prune() }
        }
    }

    /// The message that a repeat stands for. Nil once its paging has ended, when the repeat is not to be pushed.
    package func original(of repeated: StoredMessage) async throws(Problem) -> StoredMessage? {
        guard isLoaded else { throw Problem(.unavailable) }
        let incident = Timetable.Incident(of: repeated)
        var id: String? = repeated.messageID
        if repeated.escalationStep != nil {
            id = escalations.latestMessage(of: incident, openedBy: repeated.messageID)
        } else if !timetable.isPaging(repeated.messageID, for: incident) {
            id = nil
        }
        guard let id else { return nil }
        return try await records.message(id, in: repeated.topic)
    }

    /// Whether a message or a repeat is to be pushed to the user whose view of the topic this is.
    ///
    /// Whoever an escalation step names is paged from that step on, subscribed or not, and is told of the resolution
    /// only if it came to that.
    package func isFor(_ user: UserID, entry: StoredMessage, in topic: TopicState) throws(Problem) -> Bool {
        let step = topic.escalation?.step(of: user)
        if let called = entry.escalationStep { return called == step }
        guard let step, let escalation = topic.escalation else { return topic.isSubscribed }
        guard isLoaded else { throw Problem(.unavailable) }
        guard entry.priority >= escalation.priority || entry.key != nil && entry.message?.state == .resolved else {
            return topic.isSubscribed
        }
        return escalations.reach(of: .init(of: entry), by: entry.stamp).map { step <= $0 } ?? topic.isSubscribed
    }

    private func prune() {
        let isHeld = { [records] (topic: Scope) in
            records.holds(topic) && ![topic, topic.owner].contains { records.has(Kinds.deletion.key($0)) }
        }
        timetable.prune(at: records.expiryTime, keeping: isHeld)
        escalations.prune(at: records.expiryTime, keeping: isHeld)
    }

    private func runDueJobs() {
        guard records.isReady, jobCount < Self.jobLimit else { return }
        let rank = { [records] (topic: Scope) in records.rank(for: TopicID(topic)) }
        for job in timetable.takeJobs(at: records.time, rank: rank) {
            jobCount += 1
            CoreActor.spawn { [self] in
                // A repeat that fails is not tried again: a standby makes it, or the next one follows.
                try? await writeRepeat(of: job.messageID, in: job.topic, named: "\(job.messageID).\(job.number)")
                jobCount -= 1
            }
        }
        for job in escalations.takeJobs(at: records.time, rank: rank) {
            jobCount += 1
            CoreActor.spawn { [self] in
                do {
                    // The message that opened the incident may have expired.
                    let latest = escalations.latestMessage(of: job.incident, openedBy: job.messageID) ?? job.messageID
                    try await writeRepeat(of: latest, in: job.incident.topic, named: "\(job.messageID).s\(job.step)")
                } catch {
                    escalations.failed(job, at: records.time)
                }
                jobCount -= 1
            }
        }
    }

    private func writeRepeat(of messageID: String, in topic: Scope, named name: String) async throws(Problem) {
        guard let message = try await records.message(messageID, in: TopicID(topic)) else { return }
        let stamp = records.nextStamp()
        let reach = escalations.reach(of: .init(of: message), by: stamp)
        try await records.append([message.repeatWrite(named: name, stamp: stamp, reach: reach)], keepsExisting: true)
    }
}
