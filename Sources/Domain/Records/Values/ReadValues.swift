import TocsinReplication

/// How far a user has marked a whole topic read.
package struct ReadThrough: Sendable, WireCodable {
    /// Each message up to these heads has a read mark, or is in a read range.
    package let heads: Heads
    /// The stamp of the last message in any read range. Nil if there has been no range.
    package let lastRangeStamp: Stamp?

    package init(heads: Heads, lastRangeStamp: Stamp?) {
        self.heads = heads
        self.lastRangeStamp = lastRangeStamp
    }

    /// A value may end after its heads.
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(heads: try reader.read(), lastRangeStamp: try? reader.optional(Stamp.self))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(heads)
        writer.write(optional: lastRangeStamp)
    }
}

/// Stands for a read mark on each of a topic's messages between two heads. It expires with the last of them.
package struct ReadRange: Sendable, WireCodable {
    package let after: Heads
    package let through: Heads

    package init(after: Heads, through: Heads) {
        self.after = after
        self.through = through
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(after: try Heads(wireBytes: try reader.blob()), through: try Heads(wireBytes: try reader.blob()))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(blob: after.wireBytes)
        writer.write(blob: through.wireBytes)
    }
}
