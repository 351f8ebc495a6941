import TocsinFeed
import TocsinTopics

/// How a stream puts the feed on the wire. Streams with equal formats can be sent the same bytes.
protocol StreamFormat: Hashable, Sendable {
    /// Without cursors a client cannot be told to start again, so its stream ends at a reset.
    var hasCursors: Bool { get }
    /// Whether the client is to be told each repeat of a page, having no pushes to hear them by.
    var hasRepeats: Bool { get }

    /// Whether the client wants a repeat. One that it does not want counts towards no storm.
    func admits(_ again: PageRepeat) -> Bool

    /// Sent after a silence, so that proxies keep the connection.
    func keepAlive() -> [UInt8]
    /// Sent when replicas go out of reach.
    func incomplete(cursor: String) -> [UInt8]
    /// Empty when the page has nothing for these clients. So is `cursor` for a format that has none.
    func bytes(of page: FeedPage, cursor: String) -> [UInt8]
}

extension StreamFormat {
    func admits(_ again: PageRepeat) -> Bool { hasRepeats }
}
