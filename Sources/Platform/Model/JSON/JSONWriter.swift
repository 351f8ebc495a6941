/// Builds compact JSON. `JSON.encode` uses it, and so does code for which `Codable` is too slow, or that has parts
/// which are already encoded.
///
/// The writer places the commas. The caller balances the brackets and puts a key before each value of an object.
package struct JSONWriter: Sendable {

    package private(set) var bytes: [UInt8] = []
    private var needsComma = false
    private let escaping: Escaping

    package init(capacity: Int = 0) {
        self.init(capacity: capacity, escaping: .standard)
    }

    package init(capacity: Int = 0, escaping: Escaping) {
        self.escaping = escaping
        bytes.reserveCapacity(capacity)
    }

    /// Goes on with a compact object that was already ended, so that it can be given more fields.
    package init(reopening object: consuming [UInt8]) {
        escaping = .standard
        bytes = object
        _ = bytes.popLast()
        needsComma = bytes.count > 1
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
        let start = bytes.count
        var rest = number.magnitude
        repeat {
            bytes.append(UInt8(ascii: "0") + UInt8(rest % 10))
            rest /= 10
        } while rest > 0
        for step in 0..<(bytes.count - start) / 2 { bytes.swapAt(start + step, bytes.count - 1 - step) }
    }

    package mutating func bool(_ flag: Bool) { literal(flag ? "true" : "false") }
    package mutating func null() { literal("null") }

    /// Adds a value that is JSON already.
    package mutating func raw(_ json: ArraySlice<UInt8>) {
        separate()
        bytes.append(contentsOf: json)
    }

    package mutating func raw(_ json: [UInt8]) { raw(json[...]) }

    /// Adds a value with its keys sorted. Numbers that JSON cannot express become the strings "Infinity", "-Infinity"
    /// and "NaN".
    ///
    /// - Precondition: The value's `encode(to:)` throws nothing of its own.
    package mutating func encode(_ value: some Encodable) {
        let tree = JSONTree()
        do {
            try value.encode(to: tree)
        } catch {
            preconditionFailure("\(type(of: value)) cannot be encoded as JSON")
        }
        tree.write(to: &self)
    }

    package mutating func string(_ text: String) {
        separate()
        bytes.append(UInt8(ascii: "\""))
        var text = text
        text.withUTF8 { appendEscaped($0) }
        bytes.append(UInt8(ascii: "\""))
    }

    mutating func number(_ digits: String) {
        separate()
        bytes += digits.utf8
    }

    private mutating func appendEscaped(_ utf8: UnsafeBufferPointer<UInt8>) {
        var copied = 0
        var index = 0
        while index < utf8.count {
            if index.isMultiple(of: 8), utf8.count - index >= 8,
                Self.isPlain(UnsafeRawBufferPointer(utf8).loadUnaligned(fromByteOffset: index, as: UInt64.self))
            {
                index += 8
                continue
            }
            let byte = utf8[index]
            guard byte < 0x20 || byte >= 0x7F || byte == UInt8(ascii: "\"") || byte == UInt8(ascii: "\\"),
                let scalar = escaping.escapedScalar(in: utf8, at: index)
            else {
                index += 1
                continue
            }
            bytes += UnsafeBufferPointer(rebasing: utf8[copied..<index])
            escaping.write(scalar, to: &bytes)
            index += UTF8.width(scalar)
            copied = index
        }
        bytes += UnsafeBufferPointer(rebasing: utf8[copied...])
    }

    /// Whether eight bytes are all printable ASCII that needs no escape.
    @inline(__always)
    private static func isPlain(_ word: UInt64) -> Bool {
        func each(_ byte: UInt8) -> UInt64 { 0x0101_0101_0101_0101 &* UInt64(byte) }
        // Among ASCII bytes, each of these sets a top bit only if some byte is of its kind.
        let control = word &- each(0x20)
        let delete = word &+ each(1)
        let quote = (word ^ each(UInt8(ascii: "\""))) &- each(1)
        let backslash = (word ^ each(UInt8(ascii: "\\"))) &- each(1)
        return (word | control | delete | quote | backslash) & each(0x80) == 0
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
