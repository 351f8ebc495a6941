import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// A message that has been accepted. For a delayed one, `createdAt` is when it is due.
package struct Publication: Sendable {
    package let id: String
    package let createdAt: Timestamp
    package let expiresAt: Timestamp?
    /// A `Message`.
    package let json: [UInt8]
    package let topic: TopicState
    /// The topic was made for this message, perhaps because its name was mistyped.
    package let isTopicNew: Bool
    /// How many devices it goes to.
    package let deviceCount: Int
}

/// The one way into a topic's log, for every route, check, rule and delay.
@CoreActor
package final class Publisher {
    /// Messages that clients have published at this node since it started.
    package private(set) var publishedCount = 0

    private let records: Records
    private let topics: Topics
    private let delays: Delays
    private let audiences: Audiences
    private let rates: PublishRates
    private let ids: MessageIDs

    package init(records: Records, topics: Topics, delays: Delays, audiences: Audiences, rates: PublishRates) {
        self.records = records
        self.topics = topics
        self.delays = delays
        self.audiences = audiences
        self.rates = rates
        ids = MessageIDs(records: records)
    }

    /// Publishes a client's message. Returns once it is flushed on two nodes, or on as many as are up.
    ///
    /// - Parameter createsTopic: Whether a name that leads to no topic makes one. A refused message never does.
    package func publish(
        _ draft: MessageDraft, to reference: String, createsTopic: Bool, from caller: Caller, repeatKey: RepeatKey?,
        copies: CopyCount
    ) async throws(Problem) -> Publication {
        try caller.require(.publish)
        try draft.validate()
        let dueAt = try dueTime(of: draft)
        try rates.count(caller)
        let (topic, isNew) =
            createsTopic
            ? try await topics.findOrCreate(reference, for: caller, toDo: .publish)
            : (try await topics.find(reference, for: caller, toDo: .publish), false)
        let id =
            if let repeatKey {
                try await ids.derived(from: repeatKey, for: draft, in: topic.id, by: caller.user)
            } else {
                ids.random()
            }
        func accepted(json: [UInt8], at time: Timestamp, expiresAt: Timestamp?) -> Publication {
            publishedCount += 1
            return Publication(
                id: id, createdAt: time, expiresAt: expiresAt, json: json, topic: topic, isTopicNew: isNew,
                deviceCount: audiences.deviceCount(of: topic))
        }
        if let dueAt {
            let message = try await delays.schedule(
                draft, id: id, dueAt: dueAt, in: topic, by: caller.author, copies: copies)
            return accepted(json: message.json, at: message.createdAt, expiresAt: message.expiresAt)
        }
        var others: [RecordWrite] = []
        if let key = draft.key, let replacement = try await delays.replacement(ofKey: key, in: topic.id) {
            others = [replacement]
        }
        let stored = try await append(
            [(id, draft)], to: topic, with: others, mayExist: repeatKey != nil, copies: copies)
        return accepted(json: stored.json, at: stored.createdAt, expiresAt: stored.expiresAt)
    }

    /// Publishes messages that the server has made itself, together with the records that say it has done so. Nothing is
    /// written if the first message is there already.
    package func publish(
        ownMessages: [(id: String, draft: MessageDraft)], to topic: TopicState, with others: [RecordWrite]
    )
        async throws(Problem)
    {
        _ = try await append(ownMessages, to: topic, with: others, mayExist: true, copies: CopyCount())
    }

    private func append(
        _ messages: [(id: String, draft: MessageDraft)], to topic: TopicState, with others: [RecordWrite],
        mayExist: Bool, copies: CopyCount
    ) async throws(Problem) -> StoredMessage {
        let writes = messages.flatMap { topic.writes(for: $0.draft, id: $0.id, stamp: records.nextStamp()) }
        return try await records.append(writes + others, keepsExisting: mayExist, copies: copies)
    }

    /// Nil for a message that is due now. A time that has passed is no reason to lose one.
    private func dueTime(of draft: MessageDraft) throws(Problem) -> UnixMilliseconds? {
        guard draft.delaySeconds != nil || draft.deliverAt != nil else { return nil }
        let now = records.time
        let limit = MessageLimits.delaySeconds
        let dueAt = draft.deliverAt?.milliseconds ?? now + Int64(min(max(draft.delaySeconds ?? 0, 0), limit + 1)) * 1000
        guard dueAt <= now + Int64(limit) * 1000 else {
            throw .invalid("delay", "A message can be delayed by at most \(limit / 86400) days.")
        }
        return dueAt > now ? dueAt : nil
    }
}
