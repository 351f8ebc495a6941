import TocsinModel
import TocsinReplication

/// A message's record, or that of a repeat of it.
///
/// A message's JSON is encoded once, and the same bytes are stored, listed, streamed and pushed. The fields that are
/// needed without decoding come before it. A repeat has those fields alone.
package struct StoredMessage: Sendable {
    private struct Header: WireCodable {
        var key = ""
        var type: Int64 = 0
        var priority: UInt8 = 3

        func write(to writer: inout ByteWriter) {
            writer.write(key)
            writer.write(word: UInt64(bitPattern: type))
            writer.write(byte: priority)
        }

        init(key: String, type: Int64, priority: UInt8) { (self.key, self.type, self.priority) = (key, type, priority) }

        init(from reader: inout ByteReader) throws(WireError) {
            self.init(key: try reader.text(), type: Int64(bitPattern: try reader.word()), priority: try reader.byte())
        }
    }

    package let record: Record

    package init(_ record: Record) { self.record = record }

    static func value(of message: Message) -> [UInt8] {
        let json = message.json
        var writer = ByteWriter(capacity: json.count + 32)
        writer.write(Header(key: message.key ?? "", type: message.type, priority: UInt8(clamping: message.priority)))
        writer.write(blob: json)
        return writer.bytes
    }

    /// The name is a message's id, a dot, and the repeat's number or `s` and the index of an escalation step.
    func repeatDraft(named name: String, stamp: Stamp, reach: Int?) -> Draft {
        let stepCount = reach.map { [UInt8(clamping: min($0, Escalation.stepLimit) + 1)] } ?? []
        return Draft(
            key: RecordKey(.pageRepeat, record.key.scope, name), stamp: stamp, expiry: record.expiry,
            value: (header?.wireBytes ?? []) + stepCount)
    }

    /// For a repeat of a message that escalates, how many steps had been reached.
    var reachedStepCount: Int? {
        var reader = ByteReader(record.value)
        return isRepeat && (try? Header(from: &reader)) != nil ? (try? reader.byte()).map(Int.init) : nil
    }

    package var id: String { record.key.name }
    package var topic: TopicID { TopicID(record.key.scope) }
    package var isRepeat: Bool { record.key.kind == .pageRepeat }
    /// For a repeat, the id of the message that it repeats.
    package var messageID: String { String(id.prefix { $0 != "." }) }
    /// For a repeat that calls on an escalation step, the step's index.
    package var escalationStep: Int? {
        isRepeat ? id.split(separator: ".s").dropFirst().first.flatMap { Int($0) } : nil
    }

    /// The incident that the message belongs to.
    package var key: String? { header.flatMap { $0.key.isEmpty ? nil : $0.key } }
    package var priority: Int { Int(header?.priority ?? 3) }
    var type: Int64? { header?.type }

    /// A `Message`, or null if the record has none.
    package var json: [UInt8] {
        var reader = ByteReader(record.value)
        guard (try? Header(from: &reader)) != nil, let json = try? reader.blob() else { return Array("null".utf8) }
        return json
    }

    package var message: Message? { try? JSON.decode(Message.self, from: json) }

    package var createdAt: Timestamp { Timestamp(milliseconds: record.stamp.time) }
    package var expiresAt: Timestamp? { record.expiry.map(Timestamp.init(milliseconds:)) }

    private var header: Header? { record.decoded() }
}
