import TocsinFeed
import TocsinModel

extension FeedPage {
    /// The page as a `SyncPage`. `startsOver` says that the client's cursor could not be followed.
    func json(cursor: String, startsOver: Bool = false) -> [UInt8] {
        Self.json(
            changes: changes, cursor: cursor, hasMore: hasMore, isReset: startsOver, hasGap: hasGap,
            isIncomplete: isIncomplete)
    }

    static func json(
        changes: [FeedChange] = [], cursor: String, hasMore: Bool = false, isReset: Bool = false, hasGap: Bool = false,
        isIncomplete: Bool = false
    ) -> [UInt8] {
        var writer = JSONWriter()
        writer.beginObject()
        writer.field("changes", encoded: changes.lazy.map(\.json))
        writer.field("cursor", cursor)
        writer.field("more", hasMore)
        writer.field("reset", isReset)
        writer.field("gap", hasGap)
        writer.field("incomplete", isIncomplete)
        writer.endObject()
        return writer.bytes
    }
}
