import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Read marks. Each expires with its message.
@CoreActor
package final class Marks {
    /// Marking a topic read goes through its messages this many at a time.
    static let batchSize = 500
    /// Messages that are fetched by their ids at a time. Each may have 256 KiB.
    static let lookupSize = 16

    /// Told when a caller has marked something read at this node.
    package let reads = Observers<Caller>()

    private let records: Records
    private let topics: Topics
    private let history: History

    package init(records: Records, topics: Topics, history: History) {
        self.records = records
        self.topics = topics
        self.history = history
    }

    package func markRead(_ messageID: String, in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> ReadMark
    {
        let message = try await history.message(messageID, in: reference, for: caller).message
        let scope = MarkScope(of: caller.user, in: message.topic)
        try await records.write([markWrite(of: message, in: scope)], by: caller.author, copies: copies)
        reads.tell(caller)
        return ReadMark(message)
    }

    package func markRead(all ids: [String], in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> MarkedMessages
    {
        let topic = try await topics.find(reference, for: caller, toDo: .read).id
        guard ids.count <= MarkedMessages.limit else {
            throw .invalid("field", "\"messageIds\" may have \(MarkedMessages.limit) ids. Send the rest apart.")
        }
        let scope = MarkScope(of: caller.user, in: topic)
        let wanted = Set(ids).filter(\.isRecordName).sorted()
        var marks: [String: RecordWrite] = [:]
        for start in stride(from: 0, to: wanted.count, by: Self.lookupSize) {
            let some = wanted[start...].prefix(Self.lookupSize)
            let found = try await records.read(some.map { Kinds.message.key(topic, $0).address })
            for id in some { marks[id] = found.message(id, in: topic).map { markWrite(of: $0, in: scope) } }
        }
        let count = try await writeNew(marks, in: scope, by: caller, copies: copies)
        return MarkedMessages(marked: count, missing: ids.filter { marks[$0] == nil })
    }

    /// Marks every message of a topic that the caller's feed has passed, and returns how many were unread.
    ///
    /// Each gets a mark of its own, since a cursor means nothing to the other devices. One that arrives later, though
    /// it may be older, stays unread.
    ///
    /// - Parameter heads: Tells how far the feed has come in each owner's records.
    package func markRead(
        in reference: String, by caller: Caller, copies: CopyCount,
        through heads: () async throws(Problem) -> [UserID: Heads]
    )
        async throws(Problem) -> Int
    {
        let topic = try await topics.find(reference, for: caller, toDo: .read).id
        let scope = MarkScope(of: caller.user, in: topic)
        let seen = try await heads()[topic.owner] ?? Heads()
        let key = Kinds.readThrough.key(scope)
        let earlier = try await records.read(key)
        let start = earlier?.value ?? Heads()
        var query = ChangeQuery(scope: topic.scope, kinds: [Kinds.message.code], after: start, limit: Self.batchSize)
        var count = 0
        var hasMore = true
        while hasMore {
            let page = try await records.changes(query)
            let marks = page.entries.filter { seen.covers($0.dot) }.map { ($0.id, markWrite(of: $0, in: scope)) }
            count += try await writeNew(Dictionary(marks) { $1 }, in: scope, by: caller, copies: copies)
            query.after = page.through
            hasMore = page.hasMore && !page.through.covers(seen)
        }
        let done = start.union(query.after.intersection(seen))
        try await records.write(
            [key.write(done, at: records.nextStamp(above: earlier?.stamp))], by: caller.author, copies: copies)
        return count
    }

    /// Writes the marks, by message id, that the user does not have yet, and returns how many those were.
    private func writeNew(_ marks: [String: RecordWrite], in scope: MarkScope, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> Int
    {
        let known = try await records.read(marks.keys.map { Kinds.readMark.key(scope, $0).address })
        let unread = marks.filter { known.stamp(of: Kinds.readMark.key(scope, $0.key)) == nil }.values
        guard !unread.isEmpty else { return 0 }
        try await records.write(unread.sorted { $0.stamp < $1.stamp }, by: caller.author, copies: copies)
        reads.tell(caller)
        return unread.count
    }

    private func markWrite(of message: StoredMessage, in scope: MarkScope) -> RecordWrite {
        Kinds.readMark.key(scope, message.id).write(ReadMark(message), at: records.nextStamp(), expiry: message.expiry)
    }
}

extension ReadMark {
    fileprivate init(_ message: StoredMessage) {
        self.init(topicId: message.topic.description, messageId: message.id, key: message.key)
    }
}
