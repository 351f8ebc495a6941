import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Everything that changes in the topics that a user can see, from any position on.
@CoreActor
package struct Feed {
    /// With more topics to describe than this, one listing of all the user's topics is cheaper.
    static let separateTopicLimit = 4
    /// A repeat that a stream meets later than this is passed over.
    static let repeatPatience = Duration.seconds(30)
    private static let kinds = TopicState.kinds + [.message, .readMark, .acknowledgement]

    package let cursors: Cursors
    private let records: Records
    private let views: FeedViews
    private let polls: Polls

    init(records: Records, views: FeedViews) {
        self.records = records
        self.views = views
        cursors = Cursors(records: records, views: views)
        polls = Polls(records: records)
    }

    /// The position after everything so far.
    package func end(for caller: Caller) async throws(Problem) -> FeedPosition {
        let view = views.view(of: caller)
        var position = FeedPosition(startOf: view)
        for source in view.sources {
            do {
                let heads = try await records.call(ListCall(headsOf: source.owner.scope.shard)).heads
                position[source.owner] = Place(heads: heads)
            } catch {
                // One owner's lost replicas must not silence all other topics. Theirs are sent whole when they return.
                guard caller.topics == nil, source.owner != caller.user else { throw error }
            }
        }
        return position
    }

    /// With `waits`, it returns when there is something new, or empty within `ChangesCall.longestWait`.
    package func page(
        for caller: Caller, from position: FeedPosition, limit: Int, waits: Bool = false, withRepeats: Bool = false
    ) async throws(Problem) -> FeedPage {
        let view = views.view(of: caller)
        var page = FeedPage(position: position.view == nil ? FeedPosition(startOf: view) : position)
        guard page.position.view == view.digest else { return reset(for: caller) }
        if page.position.standing != view.standing.digest {
            page.position.standing = view.standing.digest
            for source in view.sources { page.position[source.owner].owesTopics = true }
        }
        let kinds = withRepeats ? Self.kinds + [.pageRepeat] : Self.kinds
        if waits, page.position.standing == position.standing {
            let queries = view.sources.map { Self.query(of: $0, kinds: kinds, after: position, limit: limit) }
            let answers = await polls.first(of: queries, for: caller.user)
            for (source, query) in zip(view.sources, queries) {
                guard let answer = answers[query] else { continue }
                try await add(source, in: view, to: &page) { () throws(Problem) in try answer.get() }
            }
        } else {
            // In no fixed order, so that one busy owner cannot keep the others' topics off every page.
            for source in view.sources.shuffled() {
                let query = Self.query(of: source, kinds: kinds, after: position, limit: limit - page.changes.count)
                guard query.limit > 0 else {
                    page.hasMore = true
                    break
                }
                try await add(source, in: view, to: &page) { () throws(Problem) in
                    Reading(try await records.call(ChangesCall(query)), answering: query)
                }
            }
        }
        // Access may have been revoked during the wait.
        return views.view(of: caller).digest == view.digest ? page : reset(for: caller)
    }

    func standingChanged(of user: UserID) {
        views.standingChanged(of: user)
        polls.interrupt(user)
    }

    private func reset(for caller: Caller) -> FeedPage {
        FeedPage(position: FeedPosition(startOf: views.view(of: caller)), hasMore: true, isReset: true)
    }

    private static func query(of source: FeedView.Source, kinds: [RecordKind], after position: FeedPosition, limit: Int)
        -> ChangeQuery
    {
        let place = position[source.owner]
        var query = ChangeQuery(scope: source.owner.scope, kinds: kinds, after: place.heads, limit: limit)
        (query.items, query.excused) = (source.items, place.excused)
        return query
    }

    /// A source that is out of reach stays where it is, and makes the page incomplete.
    private func add(
        _ source: FeedView.Source, in view: FeedView, to page: inout FeedPage,
        reading: () async throws(Problem) -> Reading
    ) async throws(Problem) {
        do {
            let (reading, start) = (try await reading(), page.position[source.owner])
            let (read, news) = (reading.page, reading.others)
            var place = Place(heads: read.through, excused: read.excused, owesTopics: start.owesTopics)
            let topicNews = news.filter { $0.key.kind.keeping == .resident }
            if !topicNews.isEmpty || place.owesTopics {
                page.changes += try await describeTopics(topicNews, of: source, in: view, at: &place)
            }
            page.changes += reading.messages
            page.changes += news.compactMap { Self.change(for: $0, in: view) }
            page.position[source.owner] = place
            if read.hasMore { page.hasMore = true }
            if read.hasGap, !start.isAtStart { page.hasGap = true }
            for record in news where record.key.kind == .pageRepeat {
                if let found = try? await pageRepeat(StoredMessage(record), in: view) { page.repeats.append(found) }
            }
        } catch {
            guard error.code == Problem.unavailableCode else { throw error }
            page.isIncomplete = true
        }
    }

    /// A topic's change shows its whole state, so the records that did not change are read too.
    private func describeTopics(_ news: [Record], of source: FeedView.Source, in view: FeedView, at place: inout Place)
        async throws(Problem) -> [FeedChange]
    {
        let owner = source.owner.scope
        var scopes = Set(news.map(\.key.scope))
        let listsAll = place.owesTopics || scopes.count > Self.separateTopicLimit
        let listed = try await records.call(
            ListCall(TopicState.kinds, in: Array(listsAll ? source.items ?? [owner] : scopes), of: owner.shard))
        if !listed.heads.covers(place.heads) {
            place.owesTopics = true
        } else if place.owesTopics {
            scopes.formUnion(listed.records.map(\.key.scope))
            place.owesTopics = false
        }
        let facts = Dictionary(grouping: listed.records + news, by: \.key.scope)
        return scopes.subtracting([owner]).sorted().compactMap { scope in
            let (id, facts) = (TopicID(scope), facts[scope] ?? [])
            if facts.contains(where: { $0.key.kind == .deletion }) {
                return FeedChange(kind: .topic, id: id.description, topic: id, version: .max, data: nil)
            }
            return TopicState(id, from: facts)?.seen(by: view.user, with: view.standing).map {
                FeedChange(
                    kind: .topic, id: id.description, topic: id, version: $0.version, data: JSON.encode($0.topic))
            }
        }
    }

    private static func change(for record: Record, in view: FeedView) -> FeedChange? {
        func change(_ kind: Change.Kind, data: [UInt8]) -> FeedChange? {
            view.topic(of: record).map { FeedChange(kind, of: record, in: $0, data: data) }
        }
        return switch record.key.kind {
        case .acknowledgement: change(.ack, data: record.value)
        // In a topic's own scope are the marks of its owner.
        case .readMark where record.key.scope.owner == view.user.scope: change(.read, data: record.value)
        default: nil
        }
    }

    /// Nil unless the repeat is fresh and calls for this user.
    private func pageRepeat(_ entry: StoredMessage, in view: FeedView) async throws(Problem) -> PageRepeat? {
        guard records.node.time - entry.record.stamp.time < Self.repeatPatience.milliseconds else { return nil }
        let id = TopicID(entry.record.key.scope)
        let key = RecordKey(.message, id.scope, entry.messageID)
        let found = try await records.call(LookupCall(TopicState.keys(of: id) + [key], in: id.scope.shard))
        guard let message = found.first(where: { $0.key == key }).map(StoredMessage.init),
            let topic = TopicState(id, from: found)?.seen(by: view.user, with: view.standing)
        else { return nil }
        let step = topic.escalation?.step(of: view.user)
        let isDue =
            if let called = entry.escalationStep {
                called == step
            } else if let step, let reached = entry.reachedStepCount {
                step < reached
            } else {
                topic.isSubscribed
            }
        return isDue ? PageRepeat(id: entry.id, at: entry.createdAt, message: message) : nil
    }
}
