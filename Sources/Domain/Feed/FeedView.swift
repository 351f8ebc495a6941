import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Where a caller's feed comes from: the user's own records, and those of each owner who has shared topics with them.
struct FeedView: Sendable {
    struct Source: Sendable {
        let owner: UserID
        /// The scopes to read, or nil for all of the owner's.
        let items: Set<Scope>?
    }

    let user: UserID
    let topics: UserTopics
    /// The user's own first, and then by owner.
    let sources: [Source]
    /// A position has passed over the topics that its reader could not see, so it serves only views with this digest.
    let digest: UInt64
    private let sharedTopicsByMarks: [MarkScope: TopicID]

    init(of user: UserID, limit: Set<TopicID>?, topics: UserTopics) {
        self.user = user
        self.topics = topics
        let shared = topics.memberships.filter { limit?.contains($0.key) ?? true }
        sharedTopicsByMarks = Dictionary(shared.map { ($1.marks, $0) }) { first, _ in first }
        let own = limit.map { Set($0.filter { $0.owner == user }.map(\.scope)).union(shared.values.map(\.marks.scope)) }
        sources =
            [Source(owner: user, items: own)]
            + Dictionary(grouping: shared.keys, by: \.owner).sorted { $0.key < $1.key }
            .map { Source(owner: $0, items: Set($1.map(\.scope))) }
        let scopes = sources.flatMap { $0.items ?? [$0.owner.scope] }.sorted()
        digest = derivedHash("view", scopes.wireBytes).prefix(8).reduce(0) { $0 << 8 | UInt64($1) }
    }

    /// The topic that some read marks are about, if they are this user's and it is in view.
    func topic(of marks: MarkScope) -> TopicID? {
        let topic = TopicID(marks.scope)
        return topic.isWellFormed && topic.owner == user ? topic : sharedTopicsByMarks[marks]
    }
}

/// Callers' views, which are remembered until their memberships change.
@CoreActor
package final class FeedViews {
    static let cacheLimit = 200_000

    private let sharing: Sharing
    /// By the limit of the caller's token.
    private var views = BoundedCache<UserID, [Set<TopicID>?: FeedView]>(limit: cacheLimit) { $0.count }

    package init(sharing: Sharing) {
        self.sharing = sharing
        sharing.userChanges.add { self.views.remove($0) }
    }

    /// See `FeedView.digest`.
    package func digest(of user: UserID) -> UInt64 { view(of: user, limit: nil).digest }

    func view(of caller: Caller) -> FeedView { view(of: caller.user, limit: caller.topics) }

    private func view(of user: UserID, limit: Set<TopicID>?) -> FeedView {
        if let known = views[user]?[limit] { return known }
        let view = FeedView(of: user, limit: limit, topics: sharing.topics(of: user))
        var known = views.remove(user) ?? [:]
        known[limit] = view
        views[user] = known
        return view
    }
}
