import TocsinModel
import TocsinReplication

/// One source's answer to a query, with the work that is the same for every reader done once.
struct Reading {
    let page: ChangePage
    /// The messages that are new to whoever asked.
    let messages: [FeedChange]
    /// The rest of what is new, whose changes depend on the reader.
    let others: [Record]

    init(_ page: ChangePage, answering query: ChangeQuery) {
        let news = page.news(since: query.after)
        self.page = page
        messages = news.filter { $0.key.kind == .message }.map {
            FeedChange(.message, of: $0, in: TopicID($0.key.scope), data: StoredMessage($0).json)
        }
        others = news.filter { $0.key.kind != .message }
    }
}
