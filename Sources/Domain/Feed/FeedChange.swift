import TocsinCrypto
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// A `Change`, encoded once for all the readers who are given it.
package final class FeedChange: Sendable {
    package let kind: Change.Kind
    package let id: String
    package let topic: TopicID
    /// JSON. Nil means deleted.
    package let data: [UInt8]?
    package let json: [UInt8]
    /// For a message, whom it is for.
    package let order: PushOrder?

    init(kind: Change.Kind, id: String, topic: TopicID, version: UInt128, data: [UInt8]?, order: PushOrder? = nil) {
        self.order = order
        self.kind = kind
        self.id = id
        self.topic = topic
        self.data = data
        var writer = JSONWriter(capacity: 128 + (data?.count ?? 0))
        writer.beginObject()
        writer.field("kind", kind.rawValue)
        writer.field("id", id)
        writer.field("version", Hex.encode((0..<16).map { UInt8(truncatingIfNeeded: version >> (120 - 8 * $0)) }))
        if let data {
            writer.key("data")
            writer.raw(data)
        } else {
            writer.field("deleted", true)
        }
        writer.endObject()
        json = writer.bytes
    }

    convenience init(_ kind: Change.Kind, of row: Row<some Any, String, some Encodable>, in topic: TopicID) {
        self.init(kind: kind, id: row.name, topic: topic, version: row.version.ordinal, data: JSON.encode(row.value))
    }
}
