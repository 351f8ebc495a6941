/// A document whose syntax is valid, and an entry for each of its keys and values, in the order in which they begin.
///
/// A collection's entry is followed by those of its contents, and a key's by that of its value.
final class JSONIndex: Sendable {
    struct Limits {
        /// Offsets have 32 bits. The server's limit on a request's body is far lower.
        var byteCount = 1 << 30
        /// Keeps an index below 100 MiB.
        var entryCount = 1 << 22
        var depth = 64
        /// Far more than any sender's number type can hold.
        var numberByteCount = 100
    }

    enum Kind: UInt8 {
        case null, `true`, `false`, number, array, object
        /// Strings without a backslash, whose bytes can be used as they stand.
        case asciiString, unicodeString
        case escapedString
    }

    struct Entry {
        /// The offsets of the first byte and of the one after the last, with any quotes or brackets.
        let start: UInt32
        var end: UInt32 = 0
        /// The position of the first entry that is not inside this one.
        var next: UInt32 = 0
        /// The position of the enclosing collection, and how many of its items come earlier. They give an error its
        /// path without a search.
        let parent: UInt32
        let ordinal: UInt32
        var kind = Kind.null

        mutating func finish(as kind: Kind, end: Int, next: Int) {
            self.kind = kind
            self.end = UInt32(end)
            self.next = UInt32(next)
        }
    }

    let bytes: [UInt8]
    let entries: [Entry]

    init(_ bytes: [UInt8], limits: Limits = Limits()) throws(Problem) {
        entries = try JSONScanner.entries(of: bytes, limits: limits)
        self.bytes = bytes
    }
}
