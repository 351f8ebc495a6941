import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Turns the pages that format 1 stored into incidents: open ones go on, and acknowledged ones stay quiet.
///
/// It also follows those that nodes which have not been upgraded yet write. Their records expire within a day.
@CoreActor
final class Format1Migration {
    static let retryDelay: Int64 = 1000
    /// How many of a topic's later messages are read at a time, and in all, to find one that replaced a page.
    static let messagePageSize = 500
    static let messagePageLimit = 40
    /// More than the pages that an incident can make in the day for which its old records last.
    static let eventLimit = 20_000

    private struct Job: ScheduledJob {
        let topic: TopicID
        /// What format 1 called the incident.
        let name: String
    }

    /// What is known of one incident of format 1.
    private struct OldIncident {
        var messages: [String: Stamp] = [:]
        var policy = PagingPolicy()
        var policyStamp = Stamp.zero
        var ends: [Stamp] = []
        var expiry: UnixMilliseconds = 0
    }

    private let records: Records
    private let held: HeldTopics
    private let log: IncidentLog
    private let responders: Responders
    private let scheduler: Scheduler<Job>
    private var incidents: [Job: OldIncident] = [:]

    init(records: Records, held: HeldTopics, log: IncidentLog, responders: Responders) {
        self.records = records
        self.held = held
        self.log = log
        self.responders = responders
        scheduler = Scheduler(records: records, concurrencyLimit: 16)
    }

    func start() {
        let readings = [
            records.follow(Kinds.format1Page) { row in
                self.note(row.value.incident, of: row) { old in
                    old.messages[row.name] = row.stamp
                    guard row.stamp >= old.policyStamp else { return }
                    old.policyStamp = row.stamp
                    old.policy.repeatPriority = Priority.range.lowerBound
                    old.policy.intervalSeconds = row.value.intervalSeconds
                    old.policy.spanSeconds = max(0, ((row.expiry ?? 0) - row.stamp.time) / 1000)
                }
            },
            records.follow(Kinds.format1Alarm) { row in
                self.note(row.value.incident, of: row) { old in
                    old.messages[row.name] = row.stamp
                    old.policy.escalationPriority = Priority.range.lowerBound
                    old.policy.stepSeconds = row.value.delays
                }
            },
            records.follow(Kinds.format1End) { row in
                self.note(row.name.incident, of: row) { $0.ends.append(row.stamp) }
            },
        ]
        CoreActor.spawn { [self] in
            for reading in readings { await reading.value }
            scheduler.start(run)
        }
    }

    private func note(_ name: String, of row: Row<TopicID, some Any, some Any>, _ change: (inout OldIncident) -> Void) {
        guard let expiry = row.expiry, expiry > records.time else { return }
        let job = Job(topic: row.owner, name: name)
        var old = incidents[job] ?? OldIncident()
        change(&old)
        old.expiry = max(old.expiry, expiry)
        incidents[job] = old
        scheduler.set(records.time, for: job)
    }

    private func run(_ job: Job) async -> UnixMilliseconds? {
        guard let old = incidents[job], old.expiry > records.time else {
            incidents[job] = nil
            return nil
        }
        do {
            if let topic = held[job.topic] {
                try await adopt(old, in: topic)
                try await adoptEnd(of: old, named: job.name, in: topic)
            }
            return old.expiry
        } catch {
            return records.time + Self.retryDelay
        }
    }

    private func adopt(_ old: OldIncident, in topic: TopicState) async throws(Problem) {
        guard let (id, stamp) = old.messages.max(by: { $0.value < $1.value }),
            let message = try await records.message(id, in: topic.id)?.message
        else { return }
        let key = IncidentKey(key: message.key, messageID: id, in: topic.id)
        let marks = try await acknowledgements(of: Array(old.messages.keys), in: topic.id)
        let state = try await log.entry(for: key).history.state
        var end = old.ends.filter { $0 >= stamp }.max()
        if end == nil, state.lastMessageAt < stamp.time {
            // An upgraded node that had no incident to acknowledge yet has written the mark alone.
            end = marks.filter { $0.name == id || $0.stamp >= stamp && $0.value.upToMessage != true }.map(\.stamp).max()
        }
        // An end that no acknowledgement made is a resolution.
        let acknowledgement = end.flatMap { end in marks.last { $0.stamp >= end } }?.value
        let endID = "\(id).\(end?.rawValue ?? 0)"
        var old = old
        var isEndAdopted = false
        if state.lastMessageAt < stamp.time {
            if try await isReplaced(old, key: message.key, in: topic.id) { old.policy.repeatPriority = nil }
        } else if end != nil, let open = state.openIncident {
            let rows = try await log.rows(of: IncidentID(key, generation: open.generation), limit: Self.eventLimit)
            isEndAdopted = rows.contains { $0.value.id == endID }
        }
        let entry = try await log.entry(for: key)
        var staged: [IncidentLog.Staged] = []
        let stillPages = old.policy.pages(at: message.priority)
        if entry.history.state.lastMessageAt < stamp.time, end == nil ? stillPages : acknowledgement != nil {
            let lastEnd = old.ends.filter { $0 < stamp }.max() ?? .zero
            let first = old.messages.filter { $0.value > lastEnd }.min { $0.value < $1.value }
            // The escalation counts from the first message, and the repeats from the last.
            if let first, first.key != id {
                staged.append(stage(message, id: first.key, at: first.value, old, in: entry, of: topic))
            }
            staged.append(stage(message, id: id, at: stamp, old, in: entry, of: topic))
        }
        if let end, !isEndAdopted, let open = entry.history.state.openIncident, open.messageID == id {
            staged.append(stageEnd(of: open, by: acknowledgement, id: endID, at: end, in: entry, of: topic))
        }
        try await log.commit(staged) { () throws(Problem) in
            try await records.write(staged.map(\.write), by: .system)
        }
    }

    /// Takes over the answer or the resolution that a node of format 1 gave to a message from an upgraded node.
    private func adoptEnd(of old: OldIncident, named name: String, in topic: TopicState) async throws(Problem) {
        guard let end = old.ends.max() else { return }
        try await log.readLiveKeys { $0.topic == topic.id }
        let entry = log.liveEntries.first {
            $0.key.topic == topic.id && $0.history.state.openIncident.map(Self.oldName) == name
        }
        guard let entry, let open = entry.history.state.openIncident, old.messages[open.messageID] == nil,
            entry.history.state.lastMessageAt <= end.time
        else { return }
        let endID = "\(open.messageID).\(end.rawValue)"
        let id = IncidentID(entry.key, generation: open.generation)
        let events = try await log.rows(of: id, limit: Self.eventLimit).map(\.value)
        guard !events.contains(where: { $0.id == endID }) else { return }
        let messageIDs = events.compactMap { if case .message = $0.action { $0.id } else { nil } }
        let mark = try await acknowledgements(of: messageIDs, in: topic.id).last { $0.stamp >= end }
        let staged = stageEnd(of: open, by: mark?.value, id: endID, at: end, in: entry, of: topic)
        try await log.commit([staged]) { () throws(Problem) in try await records.write([staged.write], by: .system) }
    }

    private static func oldName(of incident: IncidentRecord) -> String {
        guard let key = incident.key else { return incident.messageID }
        return "k" + Base62.digits(from: derivedHash("incident", Array(key.utf8)), count: 15)
    }

    private func acknowledgements(of messageIDs: [String], in topic: TopicID) async throws(Problem)
        -> [Row<TopicID, String, Acknowledgement>]
    {
        try await records.read(messageIDs.map { Kinds.acknowledgement.key(topic, $0).address })
            .rows(Kinds.acknowledgement)
    }

    /// Without an acknowledgement, it is a resolution.
    private func stageEnd(
        of open: IncidentRecord, by acknowledgement: Acknowledgement?, id: String, at end: Stamp,
        in entry: IncidentLog.Entry, of topic: TopicState
    ) -> IncidentLog.Staged {
        let person = acknowledgement.map { Person(id: $0.userId, name: $0.userName) }
        let answer = open.answer(by: person, at: end.time)
        return log.stage(
            person == nil ? .resolved(answer) : .answered(answer), in: entry, of: topic, generation: open.generation,
            id: id, by: person, at: end)
    }

    /// Whether a later message with the key has repeated in the page's stead. Its own record may have expired since.
    private func isReplaced(_ old: OldIncident, key: String?, in topic: TopicID) async throws(Problem) -> Bool {
        guard key != nil, old.policy.repeatPriority != nil else { return false }
        var bound = HistoryQuery.Bound(stamp: old.policyStamp)
        for _ in 0..<Self.messagePageLimit {
            let page = try await records.messages(
                of: topic, after: bound, isDescending: false, limit: Self.messagePageSize)
            let successors = page.messages.filter { $0.stamp > old.policyStamp && $0.key == key }
            if successors.contains(where: { $0.message?.repeatSeconds != nil }) { return true }
            guard page.hasMore, let last = page.messages.last else { break }
            bound = last.bound
        }
        return false
    }

    private func stage(
        _ message: Message, id: String, at stamp: Stamp, _ old: OldIncident, in entry: IncidentLog.Entry,
        of topic: TopicState
    ) -> IncidentLog.Staged {
        var facts = MessageFacts()
        facts.key = message.key
        facts.title = MessageIntake.title(message.title, body: message.body)
        facts.tags = message.tags
        facts.priority = message.priority
        facts.state = message.state
        facts.policy = old.policy
        facts.policy.ackTimeoutSeconds = topic.paging?.ackTimeoutSeconds.map(Int64.init)
        // The message itself served a step that was due at once. Later steps may be made again, which is safe.
        if old.policy.stepSeconds.first == 0 {
            var step = PageCall.Step()
            step.users = responders.step(0, in: topic, at: stamp.time).users
            facts.call.steps = [step]
        }
        return log.stage(.message(facts), in: entry, of: topic, id: id, at: stamp)
    }
}
