import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Each topic's last notice without a key, by which its retry is known. A busy topic's is in memory.
@CoreActor
final class LastNotices {
    static let cacheLimit = 10_000

    private let records: Records
    private var cache = BoundedCache<TopicID, Row<TopicID, NoName, LastNotice>>(limit: cacheLimit)

    init(records: Records) {
        self.records = records
        records.observe(Kinds.lastNotice) { commit in
            if commit.isWinner { self.cache[commit.owner] = commit.row }
        }
    }

    func last(in topic: TopicID) async throws(Problem) -> Row<TopicID, NoName, LastNotice>? {
        guard let row = cache[topic], records.isCurrent(for: topic) else {
            return try await records.read(Kinds.lastNotice.key(topic))
        }
        return row.expiry ?? .max > records.expiryTime ? row : nil
    }
}
