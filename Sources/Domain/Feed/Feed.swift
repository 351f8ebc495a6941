import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Everything that changes in the topics that a user can see, from any position on.
@CoreActor
package final class Feed {
    /// With more topics to describe than this, one listing of all the user's topics is cheaper.
    static let separateTopicLimit = 4

    private static let kinds =
        (TopicState.kinds + [
            Kinds.message, Kinds.readMark, Kinds.readRange, Kinds.acknowledgement, Kinds.incidentEvent,
        ]).map(\.code)
    private static let kindsWithRepeats = kinds + [Kinds.page.code]

    private let records: Records
    private let views: FeedViews
    private let polls: Polls
    private var random: SeededGenerator

    package init(records: Records, views: FeedViews, sharing: Sharing) {
        self.records = records
        self.views = views
        polls = Polls(records: records)
        random = SeededGenerator(seed: records.incarnation)
        sharing.userChanges.add(polls.interrupt)
    }

    /// The position after everything so far.
    package func end(for caller: Caller) async throws(Problem) -> FeedPosition {
        try caller.require(.read)
        let view = views.view(of: caller)
        var position = FeedPosition(startOf: view)
        for source in view.sources {
            do {
                position[source.owner] = SourcePosition(heads: try await records.heads(of: source.owner.scope.shard))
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
        try caller.require(.read)
        let view = views.view(of: caller)
        var page = FeedPage(position: position.view == nil ? FeedPosition(startOf: view) : position)
        guard page.position.view == view.digest else { return reset(for: caller) }
        if page.position.membershipDigest != view.topics.digest {
            page.position.membershipDigest = view.topics.digest
            for source in view.sources { page.position[source.owner].owesTopics = true }
        }
        let kinds = withRepeats ? Self.kindsWithRepeats : Self.kinds
        try await RangeMarks(records: records, view: view).add(to: &page, limit: max(1, limit / 2))
        if waits, page.position.membershipDigest == position.membershipDigest, page.changes.isEmpty, !page.hasMore,
            !page.isIncomplete
        {
            let queries = view.sources.map { Self.query(of: $0, kinds: kinds, after: position, limit: limit) }
            let answers = await polls.first(of: queries, for: caller.user)
            for (source, query) in zip(view.sources, queries) {
                guard let answer = answers[query] else { continue }
                try await add(source, in: view, to: &page) { () throws(Problem) in try answer.get() }
            }
        } else {
            // In no fixed order, so that one busy owner cannot keep the others' topics off every page.
            for source in view.sources.shuffled(using: &random) {
                let query = Self.query(of: source, kinds: kinds, after: position, limit: limit - page.changes.count)
                guard query.limit > 0 else {
                    page.hasMore = true
                    break
                }
                try await add(source, in: view, to: &page) { () throws(Problem) in
                    SourcePage(try await records.changes(query))
                }
            }
        }
        if withRepeats, page.changes.contains(where: { $0.order?.ringsForEveryReader == false }) {
            var ringing = Ringing(records: records, view: view)
            page.quietMessageIDs = await ringing.quietMessageIDs(among: page.changes)
        }
        // Access may have been revoked during the wait.
        return views.view(of: caller).digest == view.digest ? page : reset(for: caller)
    }

    private func reset(for caller: Caller) -> FeedPage {
        FeedPage(position: FeedPosition(startOf: views.view(of: caller)), hasMore: true, isReset: true)
    }

    private static func query(of source: FeedView.Source, kinds: [RecordKind], after position: FeedPosition, limit: Int)
        -> ChangeQuery
    {
        let start = position[source.owner]
        var query = ChangeQuery(scope: source.owner.scope, kinds: kinds, after: start.heads, limit: limit)
        query.items = source.items
        query.excused = start.excused
        return query
    }

    /// A source that is out of reach stays where it is, and makes the page incomplete.
    private func add(
        _ source: FeedView.Source, in view: FeedView, to page: inout FeedPage,
        reading: () async throws(Problem) -> SourcePage
    ) async throws(Problem) {
        do {
            let read = try await reading()
            let start = page.position[source.owner]
            var end = SourcePosition(heads: read.log.through, excused: read.log.excused, owesTopics: start.owesTopics)
            if !read.topicChanges.isEmpty || end.owesTopics {
                page.changes += try await describeTopics(read.topicChanges, of: source, in: view, at: &end)
            }
            page.changes += read.messages

            page.changes += read.marks.compactMap { row in
                view.topic(of: row.owner).map { FeedChange(.read, of: row, in: $0) }
            }
            page.changes += read.acknowledgements
            page.changes += read.incidents
            page.position[source.owner] = end
            if read.log.hasMore { page.hasMore = true }
            if source.owner == view.user, read.hasReadRange {
                page.position.owedMarks = page.position.owedMarks ?? OwedMarks(rangesAfter: start.heads)
                page.hasMore = true
            }
            if read.log.hasGap, !start.isAtStart { page.hasGap = true }
            if read.log.entries.count > read.messages.count {
                var ringing = Ringing(records: records, view: view)
                page.repeats += await ringing.repeats(among: read.log.entries)
            }
        } catch {
            guard error.code == Problem.unavailableCode else { throw error }
            page.isIncomplete = true
        }
    }

    /// A topic's change shows its whole state, so the records that did not change are read too.
    private func describeTopics(
        _ changed: [TopicID: RecordSet], of source: FeedView.Source, in view: FeedView,
        at position: inout SourcePosition
    ) async throws(Problem) -> [FeedChange] {
        let owner = source.owner.scope
        let listsAll = position.owesTopics || changed.count > Self.separateTopicLimit
        let scopes = listsAll ? Array(source.items ?? [owner]) : changed.keys.map(\.scope)
        let listed = try await records.listByTopic(TopicState.kinds, in: scopes, of: owner.shard)
        let isCurrent = listed.heads.covers(position.heads)
        let ids = Set(changed.keys).union(isCurrent && position.owesTopics ? listed.found.ids : [])
        position.owesTopics = !isCurrent
        return await ids.sorted().compactMapYielding { id in
            let facts = changed[id].map(listed.found[id].union) ?? listed.found[id]
            if TopicState.isDeleted(id, in: facts) {
                return FeedChange(kind: .topic, id: id.description, topic: id, version: .max, data: nil)
            }
            return TopicState(id, from: facts)?.seen(by: view.user, with: view.topics).map {
                FeedChange(
                    kind: .topic, id: id.description, topic: id, version: $0.version, data: JSON.encode($0.topic))
            }
        }
    }

}
