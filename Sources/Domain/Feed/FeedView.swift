import TocsinEventLoop
import TocsinReplication

/// Where a caller's feed comes from: the user's own records, and those of each owner who has shared topics with them.
struct FeedView: Sendable {
    struct Source: Sendable {
        let owner: UserID
        /// The scopes to read, or nil for all of the owner's.
        let items: Set<Scope>?
    }

    let user: UserID
    let standing: Standing
    /// The user's own first, and then by owner.
    let sources: [Source]
    /// The topic that each scope of a member's read marks is about.
    let markedTopics: [Scope: TopicID]
    /// A position has passed over the topics that its reader could not see, so it serves only views with this digest.
    let digest: UInt64

    init(of user: UserID, limit: Set<TopicID>?, standing: Standing) {
        self.user = user
        self.standing = standing
        let shared = standing.memberships.filter { limit?.contains($0.key) ?? true }
        markedTopics = Dictionary(shared.map { ($1.scope, $0) }) { first, _ in first }
        let own = limit.map { Set($0.filter { $0.owner == user }.map(\.scope)).union(shared.values.map(\.scope)) }
        sources =
            [Source(owner: user, items: own)]
            + Dictionary(grouping: shared.keys, by: \.owner).sorted { $0.key < $1.key }
            .map { Source(owner: $0, items: Set($1.map(\.scope))) }
        let scopes = sources.flatMap { $0.items ?? [$0.owner.scope] }.sorted()
        digest = derivedHash("view", scopes.wireBytes).prefix(8).reduce(0) { $0 << 8 | UInt64($1) }
    }

    /// The topic that a record of the feed is about, if it is in view.
    func topic(of record: Record) -> TopicID? {
        let topic = TopicID(record.key.scope)
        return topic.isWellFormed ? topic : markedTopics[record.key.scope]
    }
}

/// Callers' views, which are remembered until their memberships change.
@CoreActor
final class FeedViews {
    /// The memory is emptied when it has this many.
    static let cacheLimit = 200_000

    private let sharing: Sharing
    private var views: [UserID: [Set<TopicID>?: FeedView]] = [:]
    private var count = 0

    init(sharing: Sharing) { self.sharing = sharing }

    func view(of user: UserID, limit: Set<TopicID>? = nil) -> FeedView {
        if let known = views[user]?[limit] { return known }
        if count >= Self.cacheLimit { (views, count) = ([:], 0) }
        let view = FeedView(of: user, limit: limit, standing: sharing.standing(of: user))
        views[user, default: [:]][limit] = view
        count += 1
        return view
    }

    func view(of caller: Caller) -> FeedView { view(of: caller.user, limit: caller.topics) }

    func standingChanged(of user: UserID) { count -= views.removeValue(forKey: user)?.count ?? 0 }
}
