/// Builds compact JSON where `Codable` is too slow, or where parts are already encoded.
///
/// The writer places the commas. The caller balances the brackets and puts a key before each value of an object.
package struct JSONWriter: Sendable {
    package private(set) var bytes: [UInt8] = []
    private var needsComma = false

    package init(capacity: Int = 0) {
        bytes.reserveCapacity(capacity)
    }

    package mutating func beginObject() { open("{") }
    package mutating func endObject() { close("}") }
    package mutating func beginArray() { open("[") }
    package mutating func endArray() { close("]") }

    package mutating func key(_ name: String) {
        string(name)
        bytes.append(UInt8(ascii: ":"))
        needsComma = false
    }

    package mutating func field(_ name: String, _ text: String) {
        key(name)
        string(text)
    }

    package mutating func field(_ name: String, _ number: Int64) {
        key(name)
        integer(number)
    }

    package mutating func field(_ name: String, _ number: Int) { field(name, Int64(number)) }

    package mutating func field(_ name: String, _ flag: Bool) {
        key(name)
        bool(flag)
    }

    /// Adds a field whose value is the object that `writeFields` fills.
    package mutating func object(_ name: String, _ writeFields: (inout JSONWriter) -> Void) {
        key(name)
        beginObject()
        writeFields(&self)
        endObject()
    }

    package mutating func integer(_ number: Int64) {
        separate()
        if number < 0 { bytes.append(UInt8(ascii: "-")) }
        var (rest, start) = (number.magnitude, bytes.count)
        repeat {
            bytes.append(UInt8(ascii: "0") + UInt8(rest % 10))
            rest /= 10
        } while rest > 0
        var end = bytes.count - 1
        while start < end {
            bytes.swapAt(start, end)
            (start, end) = (start + 1, end - 1)
        }
    }

    package mutating func bool(_ flag: Bool) { literal(flag ? "true" : "false") }
    package mutating func null() { literal("null") }

    /// Adds a value that is JSON already.
    package mutating func raw(_ json: ArraySlice<UInt8>) {
        separate()
        bytes.append(contentsOf: json)
    }

    package mutating func raw(_ json: [UInt8]) { raw(json[...]) }

    /// Escapes more than JSON requires: DEL, and U+0085, U+2028 and U+2029, which some line readers take for the end
    /// of a line.
    package mutating func string(_ text: String) {
        separate()
        bytes.append(UInt8(ascii: "\""))
        var text = text
        text.withUTF8 { utf8 in
            var (copied, index) = (0, 0)
            while index < utf8.count {
                let byte = utf8[index]
                guard byte < 0x20 || byte >= 0x7F || byte == UInt8(ascii: "\"") || byte == UInt8(ascii: "\\") else {
                    index += 1
                    continue
                }
                guard let escape = byte < 0x80 ? JSONEscape(ascii: byte) : JSONEscape(lineSeparatorIn: utf8, at: index)
                else {
                    index += 1
                    continue
                }
                bytes += UnsafeBufferPointer(rebasing: utf8[copied..<index])
                escape.write(to: &bytes)
                index += escape.sourceByteCount
                copied = index
            }
            bytes += UnsafeBufferPointer(rebasing: utf8[copied...])
        }
        bytes.append(UInt8(ascii: "\""))
    }

    private mutating func literal(_ word: StaticString) {
        separate()
        word.withUTF8Buffer { bytes += $0 }
    }

    private mutating func separate() {
        if needsComma { bytes.append(UInt8(ascii: ",")) }
        needsComma = true
    }

    private mutating func open(_ bracket: Unicode.Scalar) {
        separate()
        bytes.append(UInt8(ascii: bracket))
        needsComma = false
    }

    private mutating func close(_ bracket: Unicode.Scalar) {
        bytes.append(UInt8(ascii: bracket))
        needsComma = true
    }
}
