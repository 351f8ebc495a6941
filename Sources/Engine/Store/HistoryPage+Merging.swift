import TocsinReplication

extension HistoryPage {
    /// Joins several replicas' answers to one query into a page that leaves out nothing which any of them has.
    package init(merging pages: [HistoryPage], isDescending: Bool, limit: Int) {
        if pages.count == 1 {
            self = pages[0]
            return
        }
        func ranks(_ first: Record, before second: Record) -> Bool {
            isDescending
                ? HistoryQuery.Bound(of: second).precedes(.init(of: first))
                : HistoryQuery.Bound(of: first).precedes(.init(of: second))
        }
        let winners = Dictionary(pages.flatMap(\.records).map { ($0.key, $0) }) { $0.version > $1.version ? $0 : $1 }
        var records = winners.values.sorted(by: ranks)
        // Nothing is known of a replica beyond the end of its answer.
        for page in pages where page.hasMore {
            records.removeAll { record in page.records.last.map { ranks($0, before: record) } ?? true }
        }
        self.init(
            records: Array(records.prefix(limit)), hasMore: records.count > limit || pages.contains(where: \.hasMore))
    }
}
