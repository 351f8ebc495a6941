import TocsinFeed
import TocsinTopics

/// The feed as server-sent events. Cursors and encoded changes never hold a line break, so they need no escaping.
struct EventText: StreamFormat {
    static let headers = [
        ("Content-Type", "text/event-stream; charset=utf-8"), ("Cache-Control", "no-store"),
        // nginx would otherwise hold events back until its buffer is full.
        ("X-Accel-Buffering", "no"),
    ]

    var hasCursors: Bool { true }
    var hasRepeats: Bool { false }

    func keepAlive() -> [UInt8] { Array(": keep-alive\n\n".utf8) }
    func incomplete(cursor: String) -> [UInt8] { Self.named("incomplete") }

    /// A reset comes with the cursor that it starts from, so that no client can keep the cursor and miss the reset.
    static func opening(cursor: String, isReset: Bool) -> [UInt8] {
        let id = "id: \(cursor)\n"
        let data = "data: {\"cursor\":\"\(cursor)\"}\n"
        return Array(
            (isReset ? "event: open\n\(data)\nevent: reset\n\(data)\(id)\n" : "event: open\n\(data)\(id)\n").utf8)
    }

    /// Only the last event has the cursor, since it stands for the whole page.
    func bytes(of page: FeedPage, cursor: String) -> [UInt8] {
        var bytes = (page.isReset ? Self.named("reset") : []) + (page.hasGap ? Self.named("gap") : [])
        bytes.reserveCapacity(page.changes.reduce(64 + cursor.utf8.count) { $0 + $1.json.count + 8 })
        for change in page.changes {
            bytes += "data: ".utf8
            bytes += change.json
            bytes += "\n\n".utf8
        }
        bytes.insert(contentsOf: "id: \(cursor)\n".utf8, at: max(0, bytes.count - 1))
        return bytes
    }

    private static func named(_ name: String) -> [UInt8] { Array("event: \(name)\ndata: {}\n\n".utf8) }
}
