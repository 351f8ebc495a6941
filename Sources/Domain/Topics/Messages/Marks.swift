import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Keeps read marks. Each expires with its message.
@CoreActor
package final class Marks {
    /// Marking a topic read goes through its messages this many at a time.
    static let batchSize = 500
    /// With more unread messages than this, marking a topic read writes one range instead of a mark for each.
    static let separateMarkLimit = 100
    /// How many of a user's requests to mark a topic read may wait for the one that is under way.
    static let waitingLimit = 1000
    /// Messages that are fetched by their ids at a time. Each may have 256 KiB.
    static let lookupSize = 16

    /// Told when a caller has marked something read at this node.
    package let reads = Observers<Caller>()

    private let records: Records
    private let topics: Topics

    private let turns = UserSemaphores(capacity: 1, waitingLimit: waitingLimit)

    package init(records: Records, topics: Topics) {
        self.records = records
        self.topics = topics
    }

    package func markRead(_ messageID: String, in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> ReadMark
    {
        let topic = try await topics.open(reference, for: caller)
        guard let message = try await records.message(messageID, in: topic.id) else {
            throw .notFound("message", messageID)
        }
        let scope = MarkScope(of: caller.user, in: message.topic)
        let earlier = try await records.read(Kinds.readMark.key(scope, message.id))
        try await records.write(
            [markWrite(of: message, in: scope, replacing: earlier?.stamp)], by: caller.author, copies: copies)
        reads.tell(caller)
        return ReadMark(message)
    }

    package func markRead(all ids: [String], in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> MarkedMessages
    {
        let topic = try await topics.open(reference, for: caller).id
        guard ids.count <= MarkedMessages.limit else {
            throw .invalid("field", "\"messageIds\" may have \(MarkedMessages.limit) ids. Send the rest apart.")
        }
        let scope = MarkScope(of: caller.user, in: topic)
        let wanted = Set(ids).filter(\.isRecordName).sorted()
        let covered = try await records.read(Kinds.readThrough.key(scope))?.value.heads ?? Heads()
        var missing = Set(ids)
        var marks: [RecordWrite] = []
        for start in stride(from: 0, to: wanted.count, by: Self.lookupSize) {
            let some = wanted[start...].prefix(Self.lookupSize)
            let found = try await records.read(
                some.flatMap { [Kinds.message.key(topic, $0).address, Kinds.readMark.key(scope, $0).address] })
            for message in some.compactMap({ found.message($0, in: topic) }) {
                missing.remove(message.id)
                let hasMark = found.stamp(of: Kinds.readMark.key(scope, message.id)) != nil
                if !hasMark, !covered.covers(message.dot) { marks.append(markWrite(of: message, in: scope)) }
            }
        }
        if !marks.isEmpty {
            try await records.write(marks.sorted { $0.stamp < $1.stamp }, by: caller.author, copies: copies)
            reads.tell(caller)
        }
        return MarkedMessages(marked: marks.count, missing: ids.filter(missing.contains))
    }

    /// Marks every message of a topic that the caller's feed has passed, in one small write, and returns how many were
    /// unread. One that arrives later, though it may be older, stays unread.
    ///
    /// - Parameter heads: Tells how far the feed has come in each owner's records.
    package func markRead(
        in reference: String, by caller: Caller, copies: CopyCount,
        through heads: () async throws(Problem) -> [UserID: Heads]
    ) async throws(Problem) -> Int {
        let topic = try await topics.open(reference, for: caller).id
        let seen = try await heads()[topic.owner] ?? Heads()
        return try await turns.run(for: caller.user) { () throws(Problem) in
            try await markRead(topic, through: seen, by: caller, copies: copies)
        }
    }

    private func markRead(_ topic: TopicID, through seen: Heads, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> Int
    {
        let scope = MarkScope(of: caller.user, in: topic)
        let key = Kinds.readThrough.key(scope)
        let earlier = try await records.read(key)
        let start = earlier?.value.heads ?? Heads()
        let unread = try await unreadMessages(in: topic, of: scope, after: start, through: seen)
        var writes = unread.firstMarks
        var lastRangeStamp = earlier?.value.lastRangeStamp
        if unread.count > Self.separateMarkLimit {
            let range = ReadRange(after: start, through: unread.reached)
            let name = Base62.digits(from: derivedHash("range", range.wireBytes), count: 12)
            writes = [Kinds.readRange.key(scope, name).write(range, at: records.nextStamp(), expiry: unread.lastExpiry)]
            lastRangeStamp = max(lastRangeStamp ?? .zero, unread.lastStamp)
        }
        let done = ReadThrough(heads: start.union(unread.reached), lastRangeStamp: lastRangeStamp)
        writes.append(key.write(done, at: records.nextStamp(above: earlier?.stamp)))
        try await records.write(writes, by: caller.author, copies: copies)
        if unread.count > 0 { reads.tell(caller) }
        return unread.count
    }

    /// What is known of a topic's unread messages after going through them.
    private struct UnreadMessages {
        var reached: Heads
        var count = 0
        /// Marks for up to `separateMarkLimit` of them.
        var firstMarks: [RecordWrite] = []
        var lastStamp = Stamp.zero
        /// Nil if one never expires.
        var lastExpiry: UnixMilliseconds? = 0
    }

    private func unreadMessages(in topic: TopicID, of scope: MarkScope, after start: Heads, through seen: Heads)
        async throws(Problem) -> UnreadMessages
    {
        var unread = UnreadMessages(reached: start)
        var hasMore = true
        while hasMore {
            let page = try await records.unmarkedMessages(
                in: topic, of: scope, after: unread.reached, through: seen, limit: Self.batchSize)
            for message in page.messages {
                unread.count += 1
                if unread.count <= Self.separateMarkLimit {
                    unread.firstMarks.append(markWrite(of: message, in: scope))
                }
                unread.lastStamp = max(unread.lastStamp, message.stamp)
                unread.lastExpiry = unread.lastExpiry.flatMap { last in message.expiry.map { max(last, $0) } }
            }
            unread.reached = page.reached
            hasMore = page.hasMore
        }
        unread.reached = unread.reached.intersection(seen)
        return unread
    }

    /// A mark that replaces another comes just after it, so that it is news to the user's streams again.
    private func markWrite(of message: StoredMessage, in scope: MarkScope, replacing earlier: Stamp? = nil)
        -> RecordWrite
    {
        Kinds.readMark.key(scope, message.id)
            .write(ReadMark(message), at: earlier?.successor ?? message.stamp, expiry: message.expiry)
    }
}
