import TocsinModel
import TocsinReplication

/// A message's record. Its JSON is encoded once, and the same bytes are stored, listed, streamed and pushed.
package struct StoredMessage: Sendable {
    package let record: Record

    package init(_ record: Record) { self.record = record }

    /// The fields that are needed without decoding come first.
    static func value(of message: Message) -> [UInt8] {
        let json = message.json
        var writer = ByteWriter(capacity: json.count + 32)
        writer.write(message.key ?? "")
        writer.write(word: UInt64(bitPattern: message.type))
        writer.write(blob: json)
        return writer.bytes
    }

    package var id: String { record.key.name }
    package var createdAt: Timestamp { Timestamp(milliseconds: record.stamp.time) }
    package var expiresAt: Timestamp? { record.expiry.map(Timestamp.init(milliseconds:)) }

    /// The incident that the message belongs to.
    package var key: String? {
        var reader = ByteReader(record.value)
        return (try? reader.text()).flatMap { $0.isEmpty ? nil : $0 }
    }

    var type: Int64? {
        var reader = ByteReader(record.value)
        guard (try? reader.text()) != nil else { return nil }
        return (try? reader.word()).map(Int64.init(bitPattern:))
    }

    /// A `Message`, or null if the record cannot be read.
    package var json: [UInt8] {
        var reader = ByteReader(record.value)
        guard (try? reader.text()) != nil, (try? reader.word()) != nil, let json = try? reader.blob() else {
            return Array("null".utf8)
        }
        return json
    }

    var message: Message? { try? JSON.decode(Message.self, from: json) }
}
