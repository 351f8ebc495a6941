import TocsinModel
import TocsinSQLite

/// How far a reader has come through the messages in the order of their arrival.
struct Bookmark: Codable {
    var position: Int64
    /// When the reader first began, on the device's clock.
    let start: Int64
    /// Where the store first caught up after that. Up to there, messages from before the start are skipped.
    var backlogEnd: Int64?
}

extension ClientStore {
    var lastPosition: Int64 {
        get throws {
            try file.read { try database.first("SELECT max(position) FROM messages") { $0.integer(0) } ?? 0 }
        }
    }

    /// Moves to the next message that was not history when it came.
    func advance(_ bookmark: inout Bookmark) throws -> (Message, Topic?)? {
        let isCaughtUp = try feed.caughtUpAt.map { $0.milliseconds > bookmark.start } ?? false
        let end = try lastPosition
        if isCaughtUp { bookmark.backlogEnd = bookmark.backlogEnd ?? end }
        return try file.read {
            let found = try database.first(
                """
                SELECT position, json FROM messages NOT INDEXED
                WHERE position > ? AND news AND json IS NOT NULL AND (position > ? OR created >= ?)
                ORDER BY position LIMIT 1
                """, .integer(bookmark.position), .integer(bookmark.backlogEnd ?? .max),
                .integer(bookmark.start + clockOffset)
            ) { (position: $0.integer(0), message: try $0.value(1) as Message) }
            bookmark.position = found?.position ?? max(bookmark.position, end)
            return try found.map { ($0.message, try topic(id: $0.message.topicId)) }
        }
    }
}
