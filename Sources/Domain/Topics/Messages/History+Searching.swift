import TocsinCluster
import TocsinModel
import TocsinReplication
import TocsinStore

extension History {
    /// Asks each shard that has some of the scopes, and merges the replies into one that leaves nothing out.
    func search(_ query: SearchQuery) async throws(Problem) -> HistoryPage {
        var query = query
        var merged = HistoryPage(records: [], hasMore: false)
        for (shard, scopes) in Dictionary(grouping: query.scopes, by: \.shard).sorted(by: { $0.key < $1.key }) {
            query.scopes = Set(scopes)
            let page = try await records.call(SearchCall(query, in: shard))
            if page.hasMore, page.records.isEmpty { return page }
            let all = (merged.records + page.records).sorted { query.ranks(.init(of: $0), before: .init(of: $1)) }
            // Nothing is known of this shard beyond the end of its reply.
            let horizon = page.hasMore ? page.records.last?.key : nil
            var budget = Self.pageByteLimit
            merged.records = []
            for record in all {
                merged.records.append(record)
                budget -= record.byteCount
                if record.key == horizon || merged.records.count == query.limit || budget <= 0 { break }
            }
            if page.hasMore || merged.records.count < all.count, let last = merged.records.last {
                merged.hasMore = true
                query.end(at: .init(of: last))
            }
        }
        return merged
    }
}
