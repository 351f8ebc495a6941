import TocsinReplication

/// What a cursor says of the directory, so that it can be told from one that has seen an abandoned future.
struct CursorHistory: WireCodable {
    /// The stamp of the latest restore when the cursor was made.
    let restore: Stamp?
    /// The last write to the user's memberships, subscriptions and aliases. Empty if there has been none.
    let directory: Heads

    init(restore: Stamp?, directory: Heads) {
        self.restore = restore
        self.directory = directory
    }

    init(from reader: inout ByteReader) throws(WireError) {
        restore = try reader.optional(Stamp.self)
        directory = try reader.read()
    }

    func write(to writer: inout ByteWriter) {
        writer.write(optional: restore)
        writer.write(directory)
    }
}
