import TocsinCrypto
import TocsinReplication

/// Names the messages of one topic that share a key, or a single message that has none.
package struct IncidentKey: ScheduledJob, Comparable, WireCodable {
    static let nameLength = 14

    package let topic: TopicID
    package let name: String

    package init(topic: TopicID, name: String) {
        self.topic = topic
        self.name = name
    }

    package init(key: String?, messageID: String, in topic: TopicID) {
        let hash = derivedHash(
            key == nil ? "lone incident" : "incident", topic.scope.bytes, Array((key ?? messageID).utf8))
        self.init(topic: topic, name: Base62.digits(from: hash, count: Self.nameLength))
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(topic: try reader.read(), name: try reader.text())
        guard name.isRecordName else { throw WireError("an incident's name is not valid") }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(topic)
        writer.write(name)
    }

    /// The first characters of its name, which its events' names begin with too.
    package func namePrefix(_ count: Int) -> String { name.asciiPrefix(count) }

    package static func < (left: Self, right: Self) -> Bool { (left.topic, left.name) < (right.topic, right.name) }
}

/// Names one incident. A key that fires again after it was resolved begins its next generation.
package struct IncidentID: Hashable, Sendable, CustomStringConvertible, WireCodable {
    package let key: IncidentKey
    package let generation: Int64

    package init(_ key: IncidentKey, generation: Int64) {
        self.key = key
        self.generation = generation
    }

    package init?(_ text: String) {
        let rest = text.dropFirst(3)
        let name = rest.dropFirst(2 * Scope.byteCount).prefix(IncidentKey.nameLength)
        guard text.hasPrefix("in_"), text.isRecordName, let topic = TopicID("tp_" + rest.prefix(2 * Scope.byteCount)),
            let generation = Int64(rest[name.endIndex...], radix: 36), (0...EventName.numberLimit).contains(generation)
        else { return nil }
        self.init(IncidentKey(topic: topic, name: String(name)), generation: generation)
    }

    package var description: String {
        Hex.encode(key.topic.scope.bytes, after: "in_") + key.name + String(generation, radix: 36)
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), generation: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(key)
        writer.write(generation)
    }
}

/// Names an incident's event. By name, a key's events come with the newest generation first, and its newest event first.
package struct EventName: RecordName {
    static let numberLimit: Int64 = 1 << 44

    package let recordName: String

    package init(_ event: IncidentEvent, of key: IncidentKey) {
        recordName =
            Self.prefix(of: IncidentID(key, generation: event.generation)) + Self.descending(event.depth)
            + Base62.digits(of: UInt128(event.tieBreaker), count: 11)
    }

    package init?(recordName: String) { self.recordName = recordName }

    package static func prefix(of id: IncidentID) -> String { id.key.name + descending(id.generation) }

    package func key(in topic: TopicID) -> IncidentKey {
        IncidentKey(topic: topic, name: recordName.asciiPrefix(IncidentKey.nameLength))
    }

    private static func descending(_ number: Int64) -> String {
        Base62.digits(of: UInt128(clamping: numberLimit - number), count: 8)
    }
}

extension String {
    /// Unlike `prefix`, it does not have to find where characters end.
    fileprivate func asciiPrefix(_ count: Int) -> String { String(Substring(utf8.prefix(count))) }
}
