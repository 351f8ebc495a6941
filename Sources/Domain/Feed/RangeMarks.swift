import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Turns the read ranges that a feed has passed into a read mark for each message, a page at a time. Clients therefore
/// know only one way in which a message is read.
@CoreActor
struct RangeMarks {
    /// For this long after a range was written, a replica that lacks some of its messages is taken to lag.
    static let lagPatience = Duration.seconds(3600)

    let records: Records
    let view: FeedView

    /// Adds up to `limit` of the marks that the page's position is owed. A replica out of reach makes it incomplete.
    func add(to page: inout FeedPage, limit: Int) async throws(Problem) {
        guard let owed = page.position.owedMarks else { return }
        try await page.addIfInReach { page throws(Problem) in try await add(owed, to: &page, limit: limit) }
    }

    private func add(_ owed: OwedMarks, to page: inout FeedPage, limit: Int) async throws(Problem) {
        var query = ChangeQuery(
            scope: view.user.scope, kinds: [Kinds.readRange.code], after: owed.rangesAfter, limit: 1)
        query.items = view.sources.first?.items.map(Set.init)
        let log = try await records.changes(query)
        if let range = log.others.rows(Kinds.readRange).first, let topic = view.topic(of: range.owner) {
            let progress = owed.progress.flatMap { $0.range == range.version.dot ? $0.heads : nil }
            let unread = try await records.unmarkedMessages(
                in: topic, of: range.owner, after: progress ?? range.value.after, through: range.value.through,
                limit: limit)
            page.changes += unread.messages.map {
                FeedChange(
                    kind: .read, id: $0.id, topic: topic, version: range.version.ordinal,
                    data: JSON.encode(ReadMark($0)))
            }
            let isRecent = records.time - range.stamp.time < Self.lagPatience.milliseconds
            if unread.hasMore || (isRecent && !unread.reached.covers(range.value.through)) {
                page.position.owedMarks?.progress = OwedMarks.Progress(
                    range: range.version.dot, owner: topic.owner, heads: unread.reached)
                if unread.hasMore { page.hasMore = true }
                return
            }
        }
        // A replica that lacks some of what the feed has passed may lack a range, so the next page asks again.
        let isDone = log.through.covers(page.position[view.user].heads)
        page.position.owedMarks = isDone ? nil : OwedMarks(rangesAfter: log.through)
        if !isDone, log.hasMore { page.hasMore = true }
    }
}
