import TocsinFeed
import TocsinHTTP
import TocsinModel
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

    func bytes(of page: FeedPage, cursor: String) -> [UInt8] { WebSocketFrame.text(page.json(cursor: cursor)) }
}
