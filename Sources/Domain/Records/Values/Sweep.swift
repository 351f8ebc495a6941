import TocsinReplication

/// Which of a user's tokens and devices were still in use when their ended ones were last given an expiry.
///
/// The records that ended a token or a device expire too. This one stays, so that a node which was away cannot bring
/// back either.
package struct Sweep: Sendable, WireCodable {
    /// The directory's heads at the time. The sweep says nothing about later records.
    package let heads: Heads
    /// The ids of the tokens and devices.
    package let kept: Set<String>

    package init(heads: Heads, kept: Set<String>) {
        self.heads = heads
        self.kept = kept
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        heads = try Heads(wireBytes: try reader.blob())
        kept = Set(try (0..<reader.count()).map { _ throws(WireError) in try reader.text() })
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(blob: heads.wireBytes)
        writer.write(number: kept.count)
        for id in kept.sorted() { writer.write(id) }
    }
}
