import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Everything that changes in a user's topics, from any position on.
@CoreActor
package struct Feed {
    /// With more topics to describe than this, one listing of all the user's topics is cheaper.
    static let separateTopicLimit = 4
    private static let kinds = TopicState.kinds + [.message, .readMark, .acknowledgement]

    package let cursors: Cursors
    private let records: Records

    init(records: Records) {
        self.records = records
        cursors = Cursors(records: records)
    }

    /// The position after everything so far.
    package func end(for caller: Caller) async throws(Problem) -> FeedPosition {
        FeedPosition(heads: try await records.call(ListCall(headsOf: caller.user.scope.shard)).heads)
    }

    /// With `waits`, it returns when there is something new, or empty after `ChangesCall.longestWait`.
    package func page(
        for caller: Caller, from position: FeedPosition, limit: Int, waits: Bool = false, withRepeats: Bool = false
    )
        async throws(Problem) -> FeedPage
    {
        do {
            return try await read(for: caller, from: position, limit: limit, waits: waits)
        } catch {
            guard error.code == Problem.unavailableCode else { throw error }
            return .incomplete(at: position)
        }
    }

    private func read(for caller: Caller, from position: FeedPosition, limit: Int, waits: Bool) async throws(Problem)
        -> FeedPage
    {
        var query = ChangeQuery(scope: caller.user.scope, kinds: Self.kinds, after: position.heads, limit: limit)
        query.excused = position.excused
        let read = try await records.call(ChangesCall(query, waits: waits))
        var page = FeedPage(
            position: FeedPosition(heads: read.through, excused: read.excused, owesTopics: position.owesTopics),
            hasMore: read.hasMore, hasGap: read.hasGap && !position.isAtStart)
        let news = read.news(since: position.heads).filter { caller.mayUse(TopicID($0.key.scope)) }
        let topicNews = news.filter { $0.key.kind.keeping == .resident }
        if !topicNews.isEmpty || position.owesTopics { try await describeTopics(topicNews, for: caller, on: &page) }
        page.changes += news.compactMap { Self.change(for: $0, user: caller.user) }
        return page
    }

    /// A topic's change shows its whole state, so the records that did not change are read too.
    private func describeTopics(_ news: [Record], for caller: Caller, on page: inout FeedPage) async throws(Problem) {
        let owner = caller.user.scope
        var scopes = Set(news.map(\.key.scope))
        let listsAll = page.position.owesTopics || scopes.count > Self.separateTopicLimit
        let listed = try await records.call(
            ListCall(TopicState.kinds, in: listsAll ? [owner] : scopes.sorted(), of: owner.shard))
        if !listed.heads.covers(page.position.heads) {
            page.position.owesTopics = true
        } else if page.position.owesTopics {
            scopes.formUnion(listed.records.map(\.key.scope))
            page.position.owesTopics = false
        }
        let facts = Dictionary(grouping: listed.records + news, by: \.key.scope)
        for scope in scopes.sorted() where scope != owner && caller.mayUse(TopicID(scope)) {
            let (id, facts) = (TopicID(scope), facts[scope] ?? [])
            if facts.contains(where: { $0.key.kind == .deletion }) {
                page.changes.append(FeedChange(kind: .topic, id: id.description, topic: id, version: .max, data: nil))
            } else if let state = TopicState(id, for: caller.user, from: facts) {
                page.changes.append(
                    FeedChange(
                        kind: .topic, id: id.description, topic: id, version: state.version,
                        data: JSON.encode(state.topic)))
            }
        }
    }

    private static func change(for record: Record, user: UserID) -> FeedChange? {
        func change(_ kind: Change.Kind, id: String, data: [UInt8]) -> FeedChange {
            FeedChange(
                kind: kind, id: id, topic: TopicID(record.key.scope), version: record.version.ordinal, data: data)
        }
        return switch record.key.kind {
        case .message: change(.message, id: record.key.name, data: StoredMessage(record).json)
        case .acknowledgement: change(.ack, id: record.key.name, data: record.value)
        case .readMark:
            Marks.messageID(ofReadMark: record.key, by: user).map { change(.read, id: $0, data: record.value) }
        default: nil
        }
    }
}
