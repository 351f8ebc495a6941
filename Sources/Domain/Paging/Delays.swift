import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// The value of a `delayedMessage` record. It is empty once the message has been released or cancelled.
struct DelayedMessage: WireCodable {
    let dueAt: UnixMilliseconds
    let id: String
    /// The JSON of a `MessageDraft`.
    let content: [UInt8]

    func write(to writer: inout ByteWriter) {
        writer.write(number: dueAt)
        writer.write(id)
        writer.write(blob: content)
    }

    /// The message as it will be if it is released on time.
    func preview(in topic: TopicState) -> Message? {
        (try? JSON.decode(MessageDraft.self, from: content)).map { topic.message($0, id: id, at: dueAt) }
    }
}

extension DelayedMessage {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(dueAt: try reader.number(), id: try reader.text(), content: try reader.blob())
    }
}

/// Messages that enter their topic's log at a later time.
///
/// Until then each is a register, named after its key if it has one, so a later one with that key replaces it.
@CoreActor
package final class Delays {
    /// How long past its time a message without a key waits for a replica to come up and release it.
    static let releaseWindow = Duration.seconds(30 * 86400)
    /// Waiting messages in all the topics of one owner.
    static let perUserLimit = 2000
    /// Counting is slow, so one count admits up to this many. The limit can be passed by as many for each other node.
    static let allowanceLimit = 50
    /// Owners whose allowances are remembered. The memory is emptied when it is full.
    static let allowanceCacheLimit = 10_000

    private let records: Records
    private var allowances: [UserID: Int] = [:]

    init(records: Records) { self.records = records }

    /// The messages that wait, each with the time when it is due as `createdAt`.
    package func all(in topic: TopicState) async throws(Problem) -> [Message] {
        let found = try await records.call(PrefixCall(RecordKey(.delayedMessage, topic.id.scope)))
        return found.compactMap { ($0.decoded() as DelayedMessage?)?.preview(in: topic) }
    }

    /// Cancels the waiting message that has a key, or an id if it has no key.
    package func cancel(_ reference: String, in topic: TopicState, copies: CopyCount) async throws(Problem) {
        let scope = topic.id.scope
        let keys =
            [Self.key(for: reference, id: "", in: scope)]
            + (RecordKey.isValid(name: reference) ? [RecordKey(.delayedMessage, scope, reference)] : [])
        guard
            let waiting = try await records.call(LookupCall(keys, in: scope.shard)).first(where: { !$0.value.isEmpty })
        else {
            throw .notFound(
                "delayed_message", reference, cure: "It may be in the log already, from where nothing is removed.")
        }
        let draft = Draft(key: waiting.key, stamp: records.node.nextStamp(above: waiting.stamp), expiry: waiting.expiry)
        try await records.write([draft], to: scope.shard, copies: copies)
    }

    func schedule(_ draft: MessageDraft, id: String, dueAt: UnixMilliseconds, in topic: TopicState, copies: CopyCount)
        async throws(Problem) -> Message
    {
        let key = Self.key(for: draft.key, id: id, in: topic.id.scope)
        let found = try await records.call(LookupCall([key, RecordKey(.message, key.scope, id)], in: key.scope.shard))
        let earlier = found.first { $0.key == key }
        // A repeated publish keeps its first time, and does not bring back what has been released since.
        let waiting = (earlier?.decoded() as DelayedMessage?).flatMap { $0.id == id ? $0 : nil }
        let released = found.first { $0.key != key }.flatMap { StoredMessage($0).message }
        let delayed = waiting ?? DelayedMessage(dueAt: dueAt, id: id, content: JSON.encode(draft))
        let expiry = draft.key == nil ? earlier?.expiry ?? dueAt + Self.releaseWindow.milliseconds : nil
        let value = released == nil ? delayed.wireBytes : earlier?.value ?? []
        if !value.isEmpty, earlier?.value.isEmpty ?? true { try await countAgainstQuota(of: topic.id.owner) }
        let record = Draft(key: key, stamp: records.node.nextStamp(above: earlier?.stamp), expiry: expiry, value: value)
        try await records.write([record], to: key.scope.shard, copies: copies)
        return released ?? topic.message(draft, id: id, at: delayed.dueAt)
    }

    /// What a message that is published at once must write to replace a waiting one with its key, if there is one.
    func replacement(ofKey key: String, in topic: Scope) async throws(Problem) -> Draft? {
        let found = try await records.call(LookupCall([Self.key(for: key, id: "", in: topic)], in: topic.shard)).first
        return found.flatMap { $0.value.isEmpty ? nil : records.draft($0.key, after: $0) }
    }

    /// Puts a message that is due in its topic's log.
    func release(_ key: RecordKey) async throws(Problem) {
        let id = TopicID(key.scope)
        let found = try await records.call(
            LookupCall([key] + TopicState.keys(of: id), in: key.scope.shard))
        guard let record = found.first(where: { $0.key == key }), let delayed: DelayedMessage = record.decoded(),
            delayed.dueAt <= records.node.time,
            let topic = TopicState(id, from: found.filter { $0.key != key }),
            let draft = try? JSON.decode(MessageDraft.self, from: delayed.content)
        else { return }
        let isReleased = try await records.find(RecordKey(.message, key.scope, delayed.id)) != nil
        // Just above the version that it empties, so that it cannot overwrite a replacement that is on its way.
        let emptied = Draft(key: key, stamp: record.stamp.successor, expiry: record.expiry)
        let drafts = isReleased ? [] : topic.drafts(for: draft, id: delayed.id, stamp: records.node.nextStamp())
        try await records.write(drafts + [emptied], to: key.scope.shard, copies: CopyCount(minimum: 1))
    }

    private func countAgainstQuota(of owner: UserID) async throws(Problem) {
        if allowances[owner] ?? 0 <= 0 {
            let count = try await records.call(FilledCountCall(.delayedMessage, ownedBy: owner.scope)).count
            guard count < Self.perUserLimit else { throw .quota("delayed messages", limit: Self.perUserLimit) }
            if allowances.count >= Self.allowanceCacheLimit { allowances = [:] }
            allowances[owner] = min(Self.perUserLimit - count, Self.allowanceLimit)
        }
        allowances[owner]? -= 1
    }

    private static func key(for key: String?, id: String, in topic: Scope) -> RecordKey {
        RecordKey(.delayedMessage, topic, Timetable.Incident(topic: topic, key: key, messageID: id).name)
    }
}
