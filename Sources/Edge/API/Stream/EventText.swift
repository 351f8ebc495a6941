import TocsinFeed
import TocsinRecords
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

    /// The last event is left open for the cursor, which stands for the whole page.
    func body(of page: FeedPage, for user: UserID) -> [UInt8] {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(page.changes.reduce(0) { $0 + $1.json.count + 8 })
        for change in page.changes {
            bytes += (bytes.isEmpty ? "data: " : "\ndata: ").utf8
            bytes += change.json
            bytes.append(UInt8(ascii: "\n"))
        }
        return bytes
    }

    func envelope(of page: FeedPage, bodyByteCount: Int, cursor: String) -> (head: [UInt8], tail: [UInt8]) {
        var tail: [UInt8] = []
        tail.reserveCapacity(cursor.utf8.count + 6)
        tail += "id: ".utf8
        tail += cursor.utf8
        tail += "\n\n".utf8
        return (page.hasGap ? Self.named("gap") : [], tail)
    }

    private static func named(_ name: String) -> [UInt8] { Array("event: \(name)\ndata: {}\n\n".utf8) }
}
