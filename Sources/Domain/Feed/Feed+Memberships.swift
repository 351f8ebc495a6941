import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

// A position is good for the topics of its own view. A topic that the user loses leaves that view at once. One that
// they join enters it when the client has been sent all of the topic that the position has passed over.
extension Feed {
    /// Drops the topics that the user has lost, and describes those whose role, subscription or alias has changed.
    func followDirectory(to current: FeedView, in page: inout FeedPage) async throws(Problem) {
        let seen = page.position.directory
        page.position.directory = DirectoryPosition(current.topics)
        page.position.directory.stamp = [seen.stamp, page.position.directory.stamp].compactMap(\.self).max()
        guard let former = page.position.view, former.digest != current.digest || seen.digest != current.topics.digest
        else { return page.position.change(to: current) }

        // A topic that was lost and joined again is sent anew, since a copy that several readers share may have dropped it.
        func isUnbroken(_ topic: TopicID) -> Bool {
            guard let since = current.topics.memberships[topic]?.since else { return false }
            return since <= seen.stamp ?? since
        }
        let changed = Set(current.topics.dots.filter { !seen.heads.covers($0.dot) }.map(\.topic).filter(current.admits))
        // The user may have given away topics that the former view had as their own.
        let inView = former.shared.union(current.topics.given.filter { former.sources[0].includes($0.scope) })
        let known = inView.union([page.position.joining?.topic].compactMap(\.self))
        let lost = known.union(changed).filter { !current.topics.owns($0) && current.topics.memberships[$0] == nil }
        page.changes += lost.sorted().map { departure(from: $0, in: current) }

        let view = current.sharing(inView.filter(isUnbroken))
        page.hasNewView = view.digest != former.digest
        page.position.change(to: view)
        if let joining = page.position.joining.take(), isUnbroken(joining.topic) {
            var position = joining.position
            position.change(to: FeedView(of: joining.topic, within: current))
            if changed.contains(joining.topic) { position[joining.topic.owner].owesTopics = true }
            page.position.joining = JoiningTopic(joining.topic, at: position)
        }
        try await describe(changed, in: view, to: &page)
    }

    /// Goes on with the topics that the user has joined and the page's position lacks, in the order of joining.
    func addJoinedTopics(of current: FeedView, to page: inout FeedPage, limit: Int) async throws(Problem) {
        guard let view = page.position.view, view.digest != current.digest else { return }
        let underWay = page.position.joining
        let waiting = current.shared.subtracting(view.shared).filter { $0 != underWay?.topic }
            .map { (since: current.topics.memberships[$0]?.since ?? .zero, topic: $0) }.sorted { $0 < $1 }
        for topic in [underWay?.topic].compactMap(\.self) + waiting.map(\.topic) {
            guard page.changes.count < limit else {
                page.hasMore = true
                return
            }
            var past = FeedPage(position: page.position.joining?.position ?? Self.start(of: topic, within: current))
            try await readSources(into: &past, limit: limit - page.changes.count, end: page.position)
            page.changes += past.changes
            if past.hasGap { page.hasGap = true }
            if past.isIncomplete { page.isIncomplete = true }
            // One owner's lost replicas must not hold up the topics of others.
            if past.isIncomplete, past.changes.isEmpty, page.position.joining == nil { continue }
            guard !past.hasMore, !past.isIncomplete else {
                page.position.joining = JoiningTopic(topic, at: past.position)
                if past.hasMore { page.hasMore = true }
                return
            }
            page.position.admit(topic, readUpTo: past.position, within: current)
            page.hasNewView = true
            page.hasMore = true
        }
    }

    /// The topic is described before its messages, which a client that has dropped it would otherwise ignore.
    private static func start(of topic: TopicID, within view: FeedView) -> FeedPosition {
        var position = FeedPosition(startOf: FeedView(of: topic, within: view))
        position[topic.owner].owesTopics = true
        return position
    }

    private func departure(from topic: TopicID, in view: FeedView) -> FeedChange {
        // A node that has no record of the membership lags, and must say nothing that outranks what the client has.
        guard let history = view.topics.histories[topic] else { return FeedChange(dropping: topic, endOfMembership: 0) }
        return FeedChange(dropping: topic, endOfMembership: history.isTopicDeleted ? nil : history.rank)
    }

    private func describe(_ changed: Set<TopicID>, in view: FeedView, to page: inout FeedPage) async throws(Problem) {
        for source in view.sources {
            let topics = changed.filter { source.includes($0.scope) }
            var place = page.position[source.owner]
            guard !topics.isEmpty, !place.owesTopics else { continue }
            // The debt stands if the source is out of reach.
            page.position[source.owner].owesTopics = true
            try await page.addIfInReach { page throws(Problem) in
                page.changes += try await describeTopics(topics, of: source, in: view, at: &place)
                page.position[source.owner] = place
            }
        }
    }
}

extension FeedView {
    /// The view of one of a user's topics, with their read marks in it.
    convenience init(of topic: TopicID, within view: FeedView) {
        self.init(of: view.user, limit: [topic], topics: view.topics, shared: [topic])
    }
}

extension FeedPosition {
    /// Takes a joined topic into view, once it has been read as far as this position or as a lagging replica allows.
    fileprivate mutating func admit(_ topic: TopicID, readUpTo past: FeedPosition, within current: FeedView) {
        joining = nil
        change(to: current.sharing((view?.shared ?? []).union([topic])))
        for owner in [current.user, topic.owner] {
            self[owner].heads = self[owner].heads.intersection(past[owner].heads)
            if past[owner].owesTopics { self[owner].owesTopics = true }
        }
        guard let owed = past.owedMarks else { return }
        owedMarks = OwedMarks(rangesAfter: owed.rangesAfter.intersection(owedMarks?.rangesAfter ?? owed.rangesAfter))
    }
}
