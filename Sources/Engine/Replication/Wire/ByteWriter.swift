/// A value with a binary form, for peer frames, record values and cursors.
package protocol WireCodable {
    init(from reader: inout ByteReader) throws(WireError)
    func write(to writer: inout ByteWriter)
}

extension WireCodable {
    /// Ignores bytes after the value, so that a later version can append fields.
    package init(wireBytes: [UInt8]) throws(WireError) {
        var reader = ByteReader(wireBytes)
        try self.init(from: &reader)
    }

    package var wireBytes: [UInt8] {
        var writer = ByteWriter()
        write(to: &writer)
        return writer.bytes
    }
}

/// Appends values in the forms that `ByteReader` reads.
package struct ByteWriter {
    package private(set) var bytes: [UInt8] = []

    package init(capacity: Int = 64) { bytes.reserveCapacity(capacity) }

    /// Makes room for this many more bytes at once.
    package mutating func reserve(_ byteCount: Int) { bytes.reserveCapacity(bytes.count + byteCount) }

    package mutating func write(byte: UInt8) { bytes.append(byte) }
    package mutating func write(_ flag: Bool) { bytes.append(flag ? 1 : 0) }

    /// Eight bytes, big-endian.
    package mutating func write(word: UInt64) {
        withUnsafeBytes(of: word.bigEndian) { bytes.append(contentsOf: $0) }
    }

    /// Their count, and then each.
    package mutating func write(words: [UInt64]) {
        write(number: words.count)
        // A key path to `bigEndian` would be looked up at run time, for each word.
        words.map { $0.bigEndian }.withUnsafeBytes { bytes.append(contentsOf: $0) }
    }

    /// LEB128, clamped to the range from zero to `ByteReader.numberLimit`.
    package mutating func write(number: some BinaryInteger) { write(number: Int64(clamping: number)) }

    // These two spare callers in other modules the cost of an unspecialized generic.
    package mutating func write(number: Int) { write(number: Int64(number)) }

    package mutating func write(number: Int64) {
        var rest = min(max(number, 0), ByteReader.numberLimit)
        while rest >= 0x80 {
            bytes.append(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        bytes.append(UInt8(rest))
    }

    /// Bytes that are already in their wire form.
    package mutating func write(bytes more: [UInt8]) { bytes += more }

    package mutating func write(blob: [UInt8]) {
        write(number: blob.count)
        bytes += blob
    }

    /// Begins a blob whose length is not known yet. What it returns must be passed to `endBlob`.
    package mutating func beginBlob() -> Int {
        bytes.append(0)
        return bytes.count
    }

    /// The result is the same as that of `write(blob:)` with all that has been written since `beginBlob`.
    package mutating func endBlob(from start: Int) {
        var rest = bytes.count - start
        var index = start - 1
        while rest >= 0x80 {
            bytes.insert(UInt8(truncatingIfNeeded: rest) | 0x80, at: index)
            index += 1
            rest >>= 7
        }
        bytes[index] = UInt8(rest)
    }

    package mutating func write(_ text: String) {
        write(number: text.utf8.count)
        bytes += text.utf8
    }

    package mutating func write(_ value: some WireCodable) { value.write(to: &self) }

    package mutating func write(optional value: (some WireCodable)?) {
        write(value != nil)
        value?.write(to: &self)
    }
}
