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

    /// - Parameter membership: For a member's topic, the rank of the membership or of its end. It counts before
    ///   `version`, so that losing a topic outranks all that was said of it, and joining it again outranks the loss.
    init(
        kind: Change.Kind, id: String, topic: TopicID, version: UInt128, membership: UInt128? = nil, data: [UInt8]?,
        order: PushOrder? = nil
    ) {
        self.order = order
        self.kind = kind
        self.id = id
        self.topic = topic
        self.data = data
        // The 1 puts it above the versions that 1.0.0 gave, and below that of a deletion.
        let prefix = membership.map { "1" + Self.digits(of: $0) } ?? ""
        var writer = JSONWriter(capacity: 128 + (data?.count ?? 0))
        writer.beginObject()
        writer.field("kind", kind.rawValue)
        writer.field("id", id)
        writer.field("version", prefix + Self.digits(of: version))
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

    /// Tells the client to drop a topic: for good, or if a membership has ended, until the user joins again.
    convenience init(dropping topic: TopicID, endOfMembership: UInt128? = nil) {
        self.init(
            kind: .topic, id: topic.description, topic: topic, version: .max, membership: endOfMembership, data: nil)
    }

    private static func digits(of version: UInt128) -> String {
        Hex.encode((0..<16).map { UInt8(truncatingIfNeeded: version >> (120 - 8 * $0)) })
    }
}
