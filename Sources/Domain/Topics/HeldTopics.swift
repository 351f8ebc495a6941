import TocsinCollections
import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// The topics in this node's own copy of its shards. Asking never waits.
@CoreActor
package final class HeldTopics {
    static let cacheLimit = 50_000

    private let records: Records
    private var cache = BoundedCache<TopicID, TopicState>(limit: cacheLimit)

    package init(records: Records) {
        self.records = records
        records.observe(TopicState.kinds) { scope in
            if TopicID(scope).isWellFormed {
                self.cache.remove(TopicID(scope))
            } else {
                self.cache.removeAll { $0.owner.scope == scope }
            }
        }
        records.observeHoldings { partitions in
            let shards = Set(partitions)
            self.cache.removeAll { shards.contains($0.scope.shard) }
        }
    }

    /// The owner's view, or nil if the topic has been deleted, has not arrived or is held elsewhere.
    package subscript(id: TopicID) -> TopicState? {
        if let known = cache[id] { return known }
        let topic = TopicState(id, from: records[TopicState.addresses(of: id)])
        cache[id] = topic
        return topic
    }

    package func ids(ownedBy user: UserID) -> [TopicID] { records.rows(Kinds.topic, of: user).map(\.owner) }
}
