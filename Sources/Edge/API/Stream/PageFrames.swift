import TocsinFeed
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinTopics

/// The feed over WebSocket: each text frame is a sync page.
struct PageFrames: StreamFormat {
    var hasCursors: Bool { true }
    var hasRepeats: Bool { false }

    static func opening(cursor: String, isReset: Bool) -> [UInt8] {
        WebSocketFrame.text(FeedPage.json(cursor: cursor, isReset: isReset))
    }

    func keepAlive() -> [UInt8] { WebSocketFrame.ping }

    func incomplete(cursor: String) -> [UInt8] {
        WebSocketFrame.text(FeedPage.json(cursor: cursor, isIncomplete: true))
    }

    func body(of page: FeedPage, for user: UserID) -> [UInt8] {
        Array(page.changes.lazy.map(\.json).joined(separator: [UInt8(ascii: ",")]))
    }

    /// The body goes into the empty list with which a page without changes begins.
    func envelope(of page: FeedPage, bodyByteCount: Int, cursor: String) -> (head: [UInt8], tail: [UInt8]) {
        let json = FeedPage.json(
            cursor: cursor, hasMore: page.hasMore, hasGap: page.hasGap, isIncomplete: page.isIncomplete)
        let split = #"{"changes":["#.utf8.count
        let header = WebSocketFrame.textHeader(payloadByteCount: json.count + bodyByteCount)
        return (header + json[..<split], Array(json[split...]))
    }
}
