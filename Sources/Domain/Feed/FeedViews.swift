import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Callers' views, which are remembered until their memberships change.
@CoreActor
package final class FeedViews {
    static let cacheLimit = 50_000
    /// How many views of one user are remembered, each for another limit of a token.
    static let perUserLimit = 8
    /// A cursor is followed across this many joins and departures.
    static let undoLimit = 64
    /// Of this many of the latest, any may have come out of order, or have been reversed since the cursor was made.
    static let anyOrderLimit = 6

    private let sharing: Sharing
    private var views = BoundedCache<UserID, [FeedView]>(limit: cacheLimit) { $0.count }

    package init(sharing: Sharing) {
        self.sharing = sharing
        sharing.userChanges.add { self.views.remove($0) }
    }

    /// See `FeedView.digest`.
    package func digest(of user: UserID) -> UInt64 { view(of: user, limit: nil).digest }

    func view(of caller: Caller) -> FeedView { view(of: caller.user, limit: caller.topics) }

    /// The view that a caller has now or had lately, if one has this digest.
    ///
    /// A cursor is too short to list its topics. The directory tells when each membership began or ended, so the
    /// latest of those changes are undone until the digest fits.
    func view(of caller: Caller, withDigest digest: UInt64) -> FeedView? {
        let current = view(of: caller)
        guard current.digest != digest else { return current }
        let shared = current.shared
        let histories = current.topics.histories.filter { current.admits($0.key) }
        let changed = histories.map { (stamp: $0.value.changedAt, topic: $0.key) }.sorted { $0 > $1 }.map(\.topic)
        for undone in Self.likelySubsets(of: changed, joined: changed.filter(shared.contains)) {
            let former = current.sharing(shared.symmetricDifference(undone))
            if former.digest == digest { return former }
        }
        // Joining or leaving a team changes all its topics at one stamp, and counts as one change.
        let stamps = Set(histories.values.flatMap { [$0.changedAt, $0.earliestStart] }).sorted(by: >)
        for stamp in stamps.prefix(Self.undoLimit) {
            let before = histories.filter { topic, history in
                shared.contains(topic)
                    ? history.changedAt < stamp : history.earliestStart < stamp && history.changedAt >= stamp
            }
            let former = current.sharing(Set(before.keys))
            if former.digest == digest { return former }
        }
        return nil
    }

    private func view(of user: UserID, limit: Set<TopicID>?) -> FeedView {
        let known = views[user] ?? []
        if let view = known.first(where: { $0.limit == limit }) { return view }
        let view = FeedView(of: user, limit: limit, topics: sharing.topics(of: user))
        views[user] = [view] + known.prefix(Self.perUserLimit - 1)
        return view
    }

    /// A feed drops lost topics at once and takes on new ones in turn, so a cursor may lack only the latest joins.
    private static func likelySubsets(of changed: [TopicID], joined: [TopicID]) -> [[TopicID]] {
        let prefixes = [changed, joined].flatMap { topics in
            topics.indices.prefix(undoLimit).map { Array(topics[...$0]) }
        }
        let mixtures = changed.prefix(anyOrderLimit).reduce([[TopicID]()]) { subsets, topic in
            subsets + subsets.map { $0 + [topic] }
        }
        var seen: Set<[TopicID]> = [[]]
        return (prefixes + mixtures).filter { seen.insert($0).inserted }.sorted { $0.count < $1.count }
    }
}
