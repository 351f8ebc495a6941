import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// How a publish that is sent again is known for the same one. Its content must be the same too.
package enum RepeatKey: Sendable {
    /// For as long as the message is kept.
    case lasting(String)
    /// For five minutes, and only while it is its incident's last message: for senders whose reminders, and whose
    /// alerts that fire again, look the same as their retries.
    case recent(String)
}

/// A message that has been accepted. For a delayed one, `createdAt` is when it is due.
package struct Publication: Sendable {
    package let id: String
    package let createdAt: Timestamp
    package let expiresAt: Timestamp?
    /// A `Message`.
    package let json: [UInt8]
}

/// Appends messages to topics' logs.
@CoreActor
package final class Publisher {
    static let recentPeriod = Duration.seconds(300)
    /// How many of a topic's latest messages are searched for a recent one of the same incident.
    static let recentMessageLimit = 200

    private struct Sender: Hashable {
        let user: UserID
        let credential: Credential
    }

    /// Since the node started.
    package private(set) var publishedCount = 0
    private let records: Records
    private let delays: Delays
    private let rate: Int
    private var limiter: RateLimiter<Sender>?
    private var random = SeededGenerator(seed: .random(in: .min ... .max))

    init(records: Records, delays: Delays, rate: Int) {
        self.delays = delays
        self.records = records
        self.rate = rate
        if rate > 0 { limiter = RateLimiter(interval: .seconds(1) / rate, burst: 2 * min(rate, 1 << 30)) }
    }

    /// Throws for a message that cannot be accepted, and otherwise counts it against the caller's rate.
    package func admit(_ draft: MessageDraft, from caller: Caller) throws(Problem) {
        try draft.validate()
        try countAgainstRate(of: caller)
    }

    package func countAgainstRate(of caller: Caller) throws(Problem) {
        if limiter?.take(for: Sender(user: caller.user, credential: caller.credential), at: SystemClock.monotonic)
            == false
        {
            throw Problem(
                status: 429, code: "rate_limited", detail: "A token may publish \(rate) messages a second. Slow down.")
        }
    }

    /// Returns once the message is flushed on two nodes, or on as many as are up. The draft must have been admitted.
    package func publish(
        _ draft: MessageDraft, to topic: TopicState, from caller: Caller, repeatKey: RepeatKey?, copies: CopyCount
    ) async throws(Problem) -> Publication {
        let (scope, id) = (
            topic.id.scope, try await id(for: draft, in: topic.id, from: caller.user, repeatKey: repeatKey)
        )
        if let dueAt = try dueTime(of: draft) {
            let message = try await delays.schedule(draft, id: id, dueAt: dueAt, in: topic, copies: copies)
            publishedCount += 1
            return Publication(id: id, createdAt: message.createdAt, expiresAt: message.expiresAt, json: message.json)
        }
        let replacement: Draft? =
            if let key = draft.key { try await delays.replacement(ofKey: key, in: scope) } else { nil }
        let write = WriteCall(
            topic.drafts(for: draft, id: id, stamp: records.node.nextStamp()) + [replacement].compactMap(\.self),
            to: scope.shard, assurance: Assurance(copies: max(2, copies.minimum), awaitsAllReplicas: false),
            keepsExisting: repeatKey != nil)
        guard let stored = try await records.write(write, copies: copies).first.map(StoredMessage.init) else {
            throw Problem(.unavailable)
        }
        publishedCount += 1
        return Publication(id: id, createdAt: stored.createdAt, expiresAt: stored.expiresAt, json: stored.json)
    }

    /// Nil for a message that is due now. A time that has passed is no reason to lose one.
    private func dueTime(of draft: MessageDraft) throws(Problem) -> UnixMilliseconds? {
        guard draft.delaySeconds != nil || draft.deliverAt != nil else { return nil }
        let (now, limit) = (records.node.time, MessageLimits.delaySeconds)
        let dueAt = draft.deliverAt?.milliseconds ?? now + Int64(min(max(draft.delaySeconds ?? 0, 0), limit + 1)) * 1000
        guard dueAt <= now + Int64(limit) * 1000 else {
            throw .invalid("delay", "A message can be delayed by at most \(limit / 86400) days.")
        }
        return dueAt > now ? dueAt : nil
    }

    private func id(for draft: MessageDraft, in topic: TopicID, from user: UserID, repeatKey: RepeatKey?)
        async throws(Problem) -> String
    {
        func derived(_ key: String, context: String = "") -> String {
            let hash = derivedHash(
                "message", topic.scope.bytes, user.scope.bytes, Array(key.utf8), Array(context.utf8),
                Self.content(of: draft))
            return Base62.digits(from: hash, count: 12)
        }
        switch repeatKey {
        case nil:
            // The ids of one second begin alike, so that they land on the same few pages of the index.
            return Base62.digits(of: UInt128(clamping: records.node.time / 1000), count: 2)
                + Base62.digits(of: UInt128(random.next()), count: 10)
        case .lasting(let key):
            return derived(key)
        case .recent(let key):
            let (now, period) = (records.node.time, Self.recentPeriod.milliseconds)
            var query = HistoryQuery(
                scope: topic.scope, kind: .message, isDescending: true, limit: Self.recentMessageLimit)
            query.after = .init(stamp: Stamp(time: now - period))
            let last = try await records.call(HistoryCall(query)).records.lazy.map(StoredMessage.init).first {
                $0.key == draft.key
            }
            if let last, last.message.map(MessageDraft.init) == draft { return last.id }
            // Two nodes that take the same notice at once see the same predecessor, and so make twins.
            return derived(key, context: "\(now / period) \(last?.id ?? "")")
        }
    }

    /// Ids are derived from these bytes, so their form is fixed.
    private static func content(of draft: MessageDraft) -> [UInt8] {
        var writer = ByteWriter()
        let timing = [draft.repeatSeconds, draft.repeatForSeconds, draft.delaySeconds].map { Int64($0 ?? 0) }
        let numbers = ([draft.type, Int64(draft.priority), draft.deliverAt?.milliseconds ?? 0] + timing).map(
            String.init)
        for text in numbers + [draft.title, draft.body, draft.url ?? "", draft.key ?? "", draft.state?.rawValue ?? ""]
            + draft.tags
        {
            writer.write(text)
        }
        if draft.icon != nil || draft.markdown != nil || draft.attachment != nil || draft.actions != nil {
            writer.write(draft.icon ?? "")
            writer.write(draft.markdown == true)
            writer.write(blob: JSON.encode(draft.attachment) + JSON.encode(draft.actions))
        }
        return writer.bytes
    }
}

extension MessageDraft {
    /// Without `repeatSeconds`, which the topic's rule may have added.
    fileprivate init(_ message: Message) {
        self.init(
            type: message.type, title: message.title, body: message.body, priority: message.priority,
            tags: message.tags,
            url: message.url, key: message.key, state: message.state)
        (icon, markdown, attachment, actions) = (message.icon, message.markdown, message.attachment, message.actions)
    }
}
