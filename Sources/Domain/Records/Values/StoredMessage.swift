import TocsinModel
import TocsinReplication
import TocsinStore

/// What a message's record holds. The fields that are needed without decoding its JSON come before it.
package struct MessageValue: Sendable, WireCodable {
    struct Header: WireCodable {
        let key: String
        let type: Int64
        let priority: UInt8

        func write(to writer: inout ByteWriter) {
            writer.write(key)
            writer.write(word: UInt64(bitPattern: type))
            writer.write(byte: priority)
        }
    }

    let header: Header
    let json: [UInt8]

    package init(_ message: Message) {
        header = Header(key: message.key ?? "", type: message.type, priority: UInt8(clamping: message.priority))
        json = message.json
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        header = try reader.read()
        json = try reader.blob()
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(header)
        writer.write(blob: json)
    }
}

extension MessageValue.Header {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(key: try reader.text(), type: Int64(bitPattern: try reader.word()), priority: try reader.byte())
    }
}

/// An entry of a topic's log: a message, or a repeat of one.
///
/// A message's JSON is encoded once, and the same bytes are stored, listed, streamed and pushed.
package struct StoredMessage: Sendable {
    let record: Record

    package init(_ record: Record) { self.record = record }

    package var id: String { record.key.name }
    package var topic: TopicID { TopicID(record.key.scope) }
    package var version: Version { record.version }
    package var stamp: Stamp { record.stamp }
    package var dot: Dot { record.dot }
    package var expiry: UnixMilliseconds? { record.expiry }
    package var byteCount: Int { record.byteCount }
    /// Its place among its topic's messages by time.
    package var bound: HistoryQuery.Bound { HistoryQuery.Bound(of: record) }
    package var createdAt: Timestamp { Timestamp(milliseconds: record.stamp.time) }
    package var expiresAt: Timestamp? { record.expiry.map(Timestamp.init(milliseconds:)) }

    /// The incident that the message belongs to.
    package var key: String? { header.flatMap { $0.key.isEmpty ? nil : $0.key } }
    package var priority: Int { Int(header?.priority ?? 3) }
    package var type: Int64? { header?.type }

    /// A `Message`, or null if the record has none.
    package var json: [UInt8] { (try? MessageValue(wireBytes: record.value))?.json ?? Array("null".utf8) }
    package var message: Message? { try? JSON.decode(Message.self, from: json) }

    var header: MessageValue.Header? { try? MessageValue.Header(wireBytes: record.value) }
}

extension StoredMessage {
    package var isRepeat: Bool { record.key.kind == Kinds.pageRepeat.code }
    /// For a repeat, the id of the message that it repeats.
    package var messageID: String { String(id.prefix { $0 != "." }) }

    /// For a repeat that calls on an escalation step, the step's index.
    package var escalationStep: Int? {
        isRepeat ? id.split(separator: ".s").dropFirst().first.flatMap { Int($0) } : nil
    }

    /// For a repeat of a message that escalates, how many steps had been reached.
    package var reachedStepCount: Int? {
        var reader = ByteReader(record.value)
        guard isRepeat, (try? MessageValue.Header(from: &reader)) != nil else { return nil }
        return (try? reader.byte()).map(Int.init)
    }

    /// The name is a message's id, a dot, and the repeat's number or `s` and the index of an escalation step.
    package func repeatWrite(named name: String, stamp: Stamp, reach: Int?) -> RecordWrite {
        let stepCount = reach.map { [UInt8(clamping: min($0, Escalation.stepLimit) + 1)] } ?? []
        return Kinds.pageRepeat.key(topic, name).write((header?.wireBytes ?? []) + stepCount, at: stamp, expiry: expiry)
    }
}
