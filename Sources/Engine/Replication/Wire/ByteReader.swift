package struct WireError: Error, Equatable, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}

/// Reads untrusted bytes. It throws rather than traps, and allocates no more than the input could fill.
package struct ByteReader {
    /// The greatest number on the wire. The sum or difference of a few such numbers cannot overflow.
    package static let numberLimit: Int64 = 1 << 60

    private let bytes: [UInt8]
    private var offset = 0

    package init(_ bytes: [UInt8]) { self.bytes = bytes }

    package var isAtEnd: Bool { offset == bytes.count }

    package mutating func byte() throws(WireError) -> UInt8 {
        guard offset < bytes.count else { throw WireError("it ends early") }
        offset += 1
        return bytes[offset - 1]
    }

    package mutating func flag() throws(WireError) -> Bool { try byte() != 0 }

    package mutating func word() throws(WireError) -> UInt64 {
        guard bytes.count - offset >= 8 else { throw WireError("it ends early") }
        offset += 8
        return bytes.word(at: offset - 8)
    }

    package mutating func words() throws(WireError) -> [UInt64] {
        var words: [UInt64] = []
        for _ in 0..<(try count()) { words.append(try word()) }
        return words
    }

    package mutating func number() throws(WireError) -> Int64 {
        var value: Int64 = 0
        for shift in stride(from: 0, through: 56, by: 7) {
            let next = try byte()
            value |= Int64(next & 0x7F) << shift
            if next < 0x80, value <= Self.numberLimit { return value }
        }
        throw WireError("a number is too large")
    }

    /// A number of items that each take a byte or more of what remains.
    package mutating func count() throws(WireError) -> Int {
        let count = try number()
        guard count <= bytes.count - offset else { throw WireError("a length runs past the end") }
        return Int(count)
    }

    package mutating func blob() throws(WireError) -> [UInt8] { Array(try slice()) }
    package mutating func skipBlob() throws(WireError) { _ = try slice() }

    package mutating func text() throws(WireError) -> String { String(decoding: try slice(), as: UTF8.self) }
    package mutating func read<Value: WireCodable>() throws(WireError) -> Value { try Value(from: &self) }

    package mutating func optional<Value: WireCodable>(_ type: Value.Type) throws(WireError) -> Value? {
        try flag() ? try Value(from: &self) : nil
    }

    private mutating func slice() throws(WireError) -> ArraySlice<UInt8> {
        let count = try count()
        offset += count
        return bytes[(offset - count)..<offset]
    }
}

extension [UInt8] {
    /// Eight bytes, big-endian.
    func word(at offset: Int) -> UInt64 {
        span.bytes.unsafeLoadUnaligned(fromByteOffset: offset, as: UInt64.self).bigEndian
    }
}

extension Array: WireCodable where Element: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self = []
        for _ in 0..<(try reader.count()) { append(try reader.read()) }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(number: count)
        for element in self { writer.write(element) }
    }
}
