import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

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
    private let delays: Delays
    private var timetable = Timetable()
    private var escalations = Escalations()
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
            timetable.prune(at: node.expiryTime, keeping: isHeld)
            escalations.prune(at: node.expiryTime, keeping: isHeld)
        }
        guard node.replica.isReady, jobCount < Self.jobLimit else { return }
        let rank = { (topic: Scope) in node.replica.workers(for: topic).firstIndex(of: node.name) }
        for job in timetable.takeJobs(at: node.time, rank: rank) {
            jobCount += 1
            Task {
                // A release that fails is offered again. A repeat is not: a standby makes it, or the next one follows.
                try? await run(job)
                jobCount -= 1
            }
        }
        for job in escalations.takeJobs(at: node.time, rank: rank) {
            jobCount += 1
            Task {
                do {
                    // The message that opened the incident may have expired.
                    let latest = escalations.latestMessage(of: job.incident, openedBy: job.messageID) ?? job.messageID
                    try await writeRepeat(of: latest, in: job.incident.topic, named: "\(job.messageID).s\(job.step)")
                } catch {
                    escalations.failed(job, at: node.time)
                }
                jobCount -= 1
            }
        }
    }

    /// The message that a repeat stands for. Nil once its paging has ended, when the repeat is not to be pushed.
    package func original(of repeated: StoredMessage) async throws(Problem) -> StoredMessage? {
        guard isLoaded else { throw Problem(.unavailable) }
        let (incident, id) = (Timetable.Incident(of: repeated), repeated.messageID)
        let current =
            repeated.escalationStep != nil
            ? escalations.latestMessage(of: incident, openedBy: id) : timetable.isPaging(id, for: incident) ? id : nil
        guard let current else { return nil }
        return try await message(current, in: incident.topic)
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
        return escalations.reach(of: .init(of: entry), by: entry.record.stamp).map { step <= $0 } ?? topic.isSubscribed
    }

    private func isHeld(_ topic: Scope) -> Bool {
        records.node.replica.holding(of: topic.shard).hasRecords
            && RecordKey(.topic, topic).deletions.allSatisfy { records.node.replica.registers[topic.shard, $0] == nil }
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
            escalations.ended(.init(topic: topic, name: name), at: record.stamp)
        case .alarm:
            guard let value: AlarmValue = record.decoded() else { return }
            escalations.raised(
                .init(messageID: record.key.name, stamp: record.stamp, delays: value.delays),
                for: .init(topic: topic, name: value.incident))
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
            try await writeRepeat(of: messageID, in: topic, named: "\(messageID).\(number)")
        }
    }

    private func writeRepeat(of messageID: String, in topic: Scope, named name: String) async throws(Problem) {
        guard let message = try await message(messageID, in: topic) else { return }
        let stamp = records.node.nextStamp()
        let reach = escalations.reach(of: .init(of: message), by: stamp)
        let write = WriteCall(
            [message.repeatDraft(named: name, stamp: stamp, reach: reach)], to: topic.shard,
            assurance: Assurance(copies: 1, awaitsAllReplicas: false), keepsExisting: true)
        _ = try await records.call(write)
    }

    private func message(_ id: String, in topic: Scope) async throws(Problem) -> StoredMessage? {
        try await records.call(LookupCall([RecordKey(.message, topic, id)], in: topic.shard)).first.map(
            StoredMessage.init)
    }
}
