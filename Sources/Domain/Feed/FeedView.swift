import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Where a caller's feed comes from: the user's own records, and those of each owner who has shared topics with them.
final class FeedView: Sendable {
    struct Source: Sendable {
        let owner: UserID
        /// The scopes to read in ascending order, or nil for all of the owner's.
        let items: [Scope]?
        /// What is left out of all of the owner's: the topics that the user has given away and is not to see.
        var hidden: Set<Scope> = []

        func includes(_ scope: Scope) -> Bool {
            guard var rest = items?[...] else { return scope.owner == owner.scope && !hidden.contains(scope) }
            while !rest.isEmpty {
                let middle = rest.startIndex + rest.count / 2
                if rest[middle] == scope { return true }
                rest = rest[middle] < scope ? rest[(middle + 1)...] : rest[..<middle]
            }
            return false
        }
    }

    let user: UserID
    /// The only topics that the caller's token admits, or nil for no such limit.
    let limit: Set<TopicID>?
    let topics: UserTopics
    /// The user's own first, and then by owner.
    let sources: [Source]
    /// A position has passed over the topics that its reader could not see, so it is good only for views with this digest.
    let digest: UInt64
    private let markScopes: [(marks: MarkScope, topic: TopicID)]

    /// - Parameter shared: The topics in view that the user does not own. By default they are all that the user may see.
    init(of user: UserID, limit: Set<TopicID>?, topics: UserTopics, shared: Set<TopicID>? = nil) {
        self.user = user
        self.limit = limit
        self.topics = topics
        let shared = (shared.map(Array.init) ?? topics.memberships.keys.filter { limit?.contains($0) ?? true }).sorted()
        markScopes = shared.map { (topics.memberships[$0]?.marks ?? MarkScope(of: user, in: $0), $0) }
        let marks = markScopes.map(\.marks.scope)
        // A topic that the user has given away stays in their own source, where it is the scope of its marks too.
        let own = limit.map { Set($0.filter(topics.owns).map(\.scope)).union(marks).sorted() }
        let hidden = limit == nil ? topics.given.subtracting(shared).map(\.scope) : []
        sources =
            [Source(owner: user, items: own, hidden: Set(hidden))]
            + Dictionary(grouping: shared.filter { $0.owner != user }, by: \.owner).sorted { $0.key < $1.key }
            .map { Source(owner: $0, items: $1.map(\.scope)) }
        let scopes = (sources.flatMap { $0.items ?? [$0.owner.scope] } + hidden).sorted()
        digest = derivedHash("view", scopes.wireBytes).prefix(8).reduce(0) { $0 << 8 | UInt64($1) }
    }

    /// The topics in view that the user does not own.
    var shared: Set<TopicID> { Set(markScopes.map(\.topic)) }

    /// The caller's view at a time when other topics were shared with them.
    func sharing(_ shared: Set<TopicID>) -> FeedView {
        shared == self.shared ? self : FeedView(of: user, limit: limit, topics: topics, shared: shared)
    }

    func admits(_ topic: TopicID) -> Bool { limit?.contains(topic) ?? true }

    func source(of owner: UserID) -> Source? { sources.first { $0.owner == owner } }

    /// The topic that some read marks are about, if they are this user's and it is in view.
    func topic(of marks: MarkScope) -> TopicID? {
        let topic = TopicID(marks.scope)
        guard topic.isWellFormed else { return markScopes.first { $0.marks == marks }?.topic }
        return sources[0].includes(topic.scope) ? topic : nil
    }
}
