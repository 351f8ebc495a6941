import TocsinMessaging
import TocsinReplication

/// What tells one of a user's series from the others. It is the value of a `series` record.
struct SeriesName: Sendable, WireCodable {
    let measurement: String
    let tags: TagSet
    let field: String

    var id: UInt64 { derivedHash("series", wireBytes).prefix(8).reduce(0) { $0 << 8 | UInt64($1) } }

    func write(to writer: inout ByteWriter) {
        writer.write(measurement)
        writer.write(tags)
        writer.write(field)
    }
}

extension SeriesName {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(measurement: try reader.text(), tags: try reader.read(), field: try reader.text())
    }
}

/// A series' tags, kept as bytes: mostly they are only compared and copied.
struct TagSet: Hashable, Sendable, WireCodable {
    private let bytes: [UInt8]

    init(_ tags: [Point.Tag]) {
        var writer = ByteWriter()
        for tag in tags {
            writer.write(blob: Array(tag.key))
            writer.write(blob: Array(tag.value))
        }
        bytes = writer.bytes
    }

    init(from reader: inout ByteReader) throws(WireError) { bytes = try reader.blob() }

    func write(to writer: inout ByteWriter) { writer.write(blob: bytes) }

    var values: [String: String] {
        var (reader, values) = (ByteReader(bytes), [String: String]())
        while let key = try? reader.text(), let value = try? reader.text() { values[key] = value }
        return values
    }
}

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

extension UserID {
    /// Where the user's summaries of a measurement are. The first two bits keep it from being any topic's scope.
    func scope(ofMeasurement name: String) -> Scope {
        let hash = derivedHash("measurement", Array(name.utf8))
        return Scope(bytes: Array(scope.bytes.prefix(Scope.ownerByteCount) + [hash[0] & 0x1F | 0x20] + hash[1...]))
    }
}
