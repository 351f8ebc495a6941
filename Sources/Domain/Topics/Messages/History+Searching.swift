import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinStore

extension History {
    /// Asks each shard that has some of the scopes, and merges the replies into one that leaves nothing out.
    func search(_ query: SearchQuery) async throws(Problem) -> MessagePage {
        var query = query
        var merged = MessagePage()
        for (shard, scopes) in Dictionary(grouping: query.scopes, by: \.shard).sorted(by: { $0.key < $1.key }) {
            query.scopes = Set(scopes)
            let page = try await records.search(query, in: shard)
            if page.hasMore, page.messages.isEmpty { return page }
            let all = (merged.messages + page.messages).sorted { query.ranks($0.bound, before: $1.bound) }
            // Nothing is known of this shard beyond the end of its reply.
            let horizon = page.hasMore ? page.messages.last?.version : nil
            var budget = Self.pageByteLimit
            merged.messages = []
            for message in all {
                merged.messages.append(message)
                budget -= message.byteCount
                if message.version == horizon || merged.messages.count == query.limit || budget <= 0 { break }
            }
            if page.hasMore || merged.messages.count < all.count, let last = merged.messages.last {
                merged.hasMore = true
                query.end(at: last.bound)
            }
        }
        return merged
    }
}
