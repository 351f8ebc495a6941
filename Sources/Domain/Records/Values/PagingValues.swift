import TocsinDispatch
import TocsinModel
import TocsinReplication

/// The value of a `page` record, which is named after its message and has its stamp. It expires when the paging ends.
struct PageValue: WireCodable {
    let incident: String
    let intervalSeconds: Int64

    func write(to writer: inout ByteWriter) {
        writer.write(incident)
        writer.write(number: intervalSeconds)
    }
}

extension PageValue {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            incident: try reader.text(),
            intervalSeconds: min(try reader.number(), Int64(MessageLimits.repeatSeconds.upperBound)))
    }
}

/// The value of an `alarm` record, which is named after a message that escalates and has its stamp.
struct AlarmValue: WireCodable {
    let incident: String
    let delays: [Int64]

    func write(to writer: inout ByteWriter) {
        writer.write(incident)
        writer.write(number: delays.count)
        for delay in delays { writer.write(number: delay) }
    }
}

extension AlarmValue {
    init(from reader: inout ByteReader) throws(WireError) {
        incident = try reader.text()
        delays = try (0..<reader.count()).map { _ throws(WireError) in
            min(try reader.number(), Int64(Escalation.secondsLimit))
        }
    }
}

extension Timetable.Incident {
    init(of message: StoredMessage) {
        self.init(topic: message.record.key.scope, key: message.key, messageID: message.messageID)
    }

    init(topic: Scope, key: String?, messageID: String) {
        self.init(
            topic: topic,
            name: key.map { "k" + Base62.digits(from: derivedHash("incident", Array($0.utf8)), count: 15) } ?? messageID
        )
    }

    /// The record that ends the incident's pages up to a stamp. It lasts as long as any of them could.
    func ending(at stamp: Stamp) -> Draft {
        Draft(
            key: RecordKey(.incidentEnd, topic, "\(name).\(stamp.rawValue)"), stamp: stamp,
            expiry: stamp.time + Int64(MessageLimits.repeatSeconds.upperBound) * 1000 + 60_000)
    }
}
