import TocsinModel
import TocsinReplication

/// The value of a `page` record, which is named after its message and has its stamp. It expires when the paging ends.
package struct PageValue: Sendable, WireCodable {
    package let incident: String
    package let intervalSeconds: Int64

    package init(incident: String, intervalSeconds: Int64) {
        self.incident = incident
        self.intervalSeconds = intervalSeconds
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            incident: try reader.text(),
            intervalSeconds: min(try reader.number(), Int64(MessageLimits.repeatSeconds.upperBound)))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(incident)
        writer.write(number: intervalSeconds)
    }
}

/// The value of an `alarm` record, which is named after a message that escalates and has its stamp.
package struct AlarmValue: Sendable, WireCodable {
    package let incident: String
    package let delays: [Int64]

    package init(incident: String, delays: [Int64]) {
        self.incident = incident
        self.delays = delays
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        incident = try reader.text()
        delays = try (0..<reader.count()).map { _ throws(WireError) in
            min(try reader.number(), Int64(Escalation.secondsLimit))
        }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(incident)
        writer.write(number: delays.count)
        for delay in delays { writer.write(number: delay) }
    }
}
