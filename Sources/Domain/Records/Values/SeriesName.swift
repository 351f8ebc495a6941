import TocsinReplication

/// What tells one of a user's series from the others.
package struct SeriesName: Sendable, WireCodable {
    package let measurement: String
    package let tags: TagSet
    package let field: String

    package init(measurement: String, tags: TagSet, field: String) {
        self.measurement = measurement
        self.tags = tags
        self.field = field
    }

    package var id: UInt64 { derivedHash("series", wireBytes).prefix(8).reduce(0) { $0 << 8 | UInt64($1) } }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(measurement: try reader.text(), tags: try reader.read(), field: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(measurement)
        writer.write(tags)
        writer.write(field)
    }
}

/// A series' tags, kept as bytes: mostly they are only compared and copied.
package struct TagSet: Hashable, Sendable, WireCodable {
    private let bytes: [UInt8]

    /// The tags must be sorted by key.
    package init(_ tags: [(key: ArraySlice<UInt8>, value: ArraySlice<UInt8>)]) {
        var writer = ByteWriter()
        for tag in tags {
            writer.write(blob: Array(tag.key))
            writer.write(blob: Array(tag.value))
        }
        bytes = writer.bytes
    }

    package init(from reader: inout ByteReader) throws(WireError) { bytes = try reader.blob() }
    package func write(to writer: inout ByteWriter) { writer.write(blob: bytes) }

    package var values: [String: String] {
        var reader = ByteReader(bytes)
        var values: [String: String] = [:]
        while let key = try? reader.text(), let value = try? reader.text() { values[key] = value }
        return values
    }
}
