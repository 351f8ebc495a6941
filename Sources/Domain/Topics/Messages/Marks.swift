import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Read marks and acknowledgements. Each expires with its message, and its value is its JSON.
@CoreActor
package final class Marks {
    /// Marking a topic read goes through its messages this many at a time.
    static let batchSize = 500
    /// Messages that are fetched by their ids at a time. Each may have 256 KiB.
    static let lookupSize = 16

    /// Called when a user has marked something read.
    package var onRead: (Caller) -> Void = { _ in }

    private let records: Records
    private let history: History

    init(records: Records, history: History) {
        self.records = records
        self.history = history
    }

    package func markRead(_ messageID: String, in topic: TopicState, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> ReadMark
    {
        let message = try await history.message(messageID, in: topic)
        let own = topic.id.scope(of: caller.user)
        try await records.write([readMark(of: message.record, in: own)], to: own.shard, copies: copies)
        onRead(caller)
        return ReadMark(topicId: topic.id.description, messageId: message.id, key: message.key)
    }

    package func markRead(all ids: [String], in topic: TopicState, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> MarkedMessages
    {
        guard ids.count <= MarkedMessages.limit else {
            throw .invalid("field", "\"messageIds\" may have \(MarkedMessages.limit) ids. Send the rest apart.")
        }
        let scope = topic.id.scope(of: caller.user)
        let keys = Set(ids).filter(RecordKey.isValid).sorted().map { RecordKey(.message, topic.id.scope, $0) }
        var drafts: [Draft] = []
        for start in stride(from: 0, to: keys.count, by: Self.lookupSize) {
            let call = LookupCall(Array(keys[start...].prefix(Self.lookupSize)), in: topic.id.scope.shard)
            drafts += try await records.call(call).map { readMark(of: $0, in: scope) }
        }
        let (found, count) = (Set(drafts.map(\.key.name)), try await write(drafts, in: scope, copies: copies))
        if count > 0 { onRead(caller) }
        return MarkedMessages(marked: count, missing: ids.filter { !found.contains($0) })
    }

    /// Marks every message of a topic that a position of the feed covers, and returns how many were unread.
    ///
    /// Each gets a mark of its own, since a cursor means nothing to the other devices. One that arrives later, though
    /// it may be older, stays unread.
    package func markRead(in topic: TopicState, through position: FeedPosition, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> Int
    {
        let (scope, seen) = (topic.id.scope(of: caller.user), position[topic.id.owner].heads)
        let key = RecordKey(.readThrough, scope)
        let earlier = try await records.call(LookupCall([key], in: scope.shard)).first
        let start: Heads = earlier?.decoded() ?? Heads()
        var query = ChangeQuery(scope: topic.id.scope, kinds: [.message], after: start, limit: Self.batchSize)
        var (count, hasMore) = (0, true)
        while hasMore {
            let page = try await records.call(ChangesCall(query))
            let covered = page.records.map(\.record).filter { seen.covers($0.dot) }
            count += try await write(covered.map { readMark(of: $0, in: scope) }, in: scope, copies: copies)
            (query.after, hasMore) = (page.through, page.hasMore && !page.through.covers(seen))
        }
        let done = start.union(query.after.intersection(seen))
        try await records.write(
            [records.draft(key, value: done.wireBytes, after: earlier)], to: scope.shard, copies: copies)
        if count > 0 { onRead(caller) }
        return count
    }

    /// It ends the paging of the message's whole incident. A later acknowledgement of the same message leaves the
    /// first one's person and time.
    ///
    /// `upToMessage` spares the pages after this message, which somebody who answered offline cannot have seen.
    package func acknowledge(
        _ messageID: String, in topic: TopicState, by user: User, upToMessage: Bool = false, copies: CopyCount
    )
        async throws(Problem) -> Acknowledgement
    {
        let message = try await history.message(messageID, in: topic)
        let key = RecordKey(.acknowledgement, topic.id.scope, message.id)
        let earlier = try await records.call(LookupCall([key], in: key.scope.shard)).first
        let acknowledgement =
            earlier.flatMap { try? JSON.decode(Acknowledgement.self, from: $0.value) }
            ?? Acknowledgement(
                topicId: topic.id.description, messageId: message.id, userId: user.id, userName: user.name,
                at: Timestamp(milliseconds: records.node.time), upToMessage: upToMessage ? true : nil)
        let stamp = records.node.nextStamp(above: max(message.record.stamp, earlier?.stamp ?? .zero))
        // Acknowledging again must not silence a later page of the same incident, which nobody has seen.
        let ending = Timetable.Incident(of: message).ending(
            at: earlier == nil && !upToMessage ? stamp : message.record.stamp)
        let draft = Draft(key: key, stamp: stamp, expiry: message.record.expiry, value: JSON.encode(acknowledgement))
        try await records.write([draft, ending], to: key.scope.shard, copies: copies)
        return acknowledgement
    }

    /// Returns how many of the marks were new.
    private func write(_ marks: [Draft], in scope: Scope, copies: CopyCount) async throws(Problem) -> Int {
        let known = Set(try await records.call(LookupCall(marks.map(\.key), in: scope.shard)).map(\.key))
        let unread = marks.filter { !known.contains($0.key) }
        if !unread.isEmpty { try await records.write(unread, to: scope.shard, copies: copies) }
        return unread.count
    }

    private func readMark(of message: Record, in scope: Scope) -> Draft {
        let (topic, id) = (TopicID(message.key.scope), message.key.name)
        return Draft(
            key: RecordKey(.readMark, scope, id), stamp: records.node.nextStamp(), expiry: message.expiry,
            value: JSON.encode(ReadMark(topicId: topic.description, messageId: id, key: StoredMessage(message).key)))
    }
}
