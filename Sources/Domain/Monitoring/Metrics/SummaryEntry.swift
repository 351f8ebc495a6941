import TocsinRecords
import TocsinReplication

/// One item of a `summaries` record, whose value is these in a row.
struct SummaryEntry: WireCodable {
    let tags: TagSet
    let field: String
    /// A `Summary`, which a reader that wants another field need not decode.
    let summary: [UInt8]

    func write(to writer: inout ByteWriter) {
        writer.write(tags)
        writer.write(field)
        writer.write(blob: summary)
    }

    /// A record's stamp gives its minute, so that the store can read a range of time. It lies back by more than any point
    /// can lie ahead, because nodes' clocks follow the stamps that they see.
    static func stamp(ofMinute time: UnixMilliseconds) -> Stamp { Stamp(time: time - MetricLimits.leadMilliseconds) }

    static func minute(of stamp: Stamp) -> UnixMilliseconds { stamp.time + MetricLimits.leadMilliseconds }
}

extension SummaryEntry {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(tags: try reader.read(), field: try reader.text(), summary: try reader.blob())
    }
}
