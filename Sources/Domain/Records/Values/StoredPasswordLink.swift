import TocsinReplication

/// A link for choosing a password. Its secret is never stored.
package struct StoredPasswordLink: Sendable, WireCodable {
    package let hash: [UInt8]
    package let expiresAt: UnixMilliseconds

    package init(hash: [UInt8], expiresAt: UnixMilliseconds) {
        self.hash = hash
        self.expiresAt = expiresAt
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(hash: try reader.blob(), expiresAt: try reader.number())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(blob: hash)
        writer.write(number: expiresAt)
    }
}
