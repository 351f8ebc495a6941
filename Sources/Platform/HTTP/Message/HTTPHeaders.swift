import TocsinText

/// Received headers. They stay as bytes until one is asked for.
package struct HTTPHeaders: Sendable, Equatable {
    struct Field: Equatable {
        let name: Range<Int>
        let value: Range<Int>
    }

    private var bytes: [UInt8]
    private var fields: [Field]
    /// The union of its names' signatures, which rules most absent names out at once.
    package private(set) var signature: UInt64 = 0

    /// `fields` point into `bytes`.
    init(bytes: [UInt8], fields: [Field]) {
        self.bytes = bytes
        self.fields = fields
        for field in fields where !field.name.isEmpty {
            signature |= Self.signature(count: field.name.count, last: bytes[field.name.upperBound - 1])
        }
    }

    /// One bit, which is the same for any case of the name.
    package static func signature(of name: String) -> UInt64 {
        let bytes = name.utf8.span
        return signature(count: bytes.count, last: bytes.isEmpty ? 0 : bytes[bytes.count - 1])
    }

    private static func signature(count: Int, last: UInt8) -> UInt64 {
        1 << UInt64((count &* 11 &+ Int(last & 0x1F)) & 63)
    }

    package init(_ headers: [(String, String)] = []) {
        self.init(bytes: [], fields: [])
        for (name, value) in headers { append(name: name.utf8, value: value.utf8) }
    }

    /// The value of a header, whatever the case of its name. A repeated header's values are joined with ", ".
    /// Bytes that are not UTF-8 are read as Latin-1.
    package subscript(name: String) -> String? {
        guard signature & Self.signature(of: name) != 0 else { return nil }
        var joined: String?
        for field in fields where isNamed(field, name) {
            let value = Self.decode(bytes[field.value])
            if joined == nil { joined = value } else { joined?.append(", " + value) }
        }
        return joined
    }

    /// Leaves exactly one header of this name.
    package mutating func replace(_ name: String, with value: String) {
        remove(name)
        append(name: name.utf8, value: value.utf8)
    }

    func count(of name: String) -> Int {
        fields.count { isNamed($0, name) }
    }

    /// The comma-separated elements of every header of this name, empty ones included.
    func elements(of name: String) -> [ArraySlice<UInt8>] {
        guard signature & Self.signature(of: name) != 0 else { return [] }
        var elements: [ArraySlice<UInt8>] = []
        for field in fields where isNamed(field, name) {
            var rest = bytes[field.value]
            while let comma = rest.firstIndex(of: UInt8(ascii: ",")) {
                elements.append(rest[..<comma].trimmingBlanks)
                rest = rest[(comma + 1)...]
            }
            elements.append(rest.trimmingBlanks)
        }
        return elements
    }

    mutating func append(name: some Collection<UInt8>, value: some Collection<UInt8>) {
        let start = bytes.count
        bytes.append(contentsOf: name)
        let middle = bytes.count
        signature |= Self.signature(count: name.count, last: bytes.last ?? 0)
        bytes.append(contentsOf: value)
        fields.append(Field(name: start..<middle, value: middle..<bytes.count))
    }

    mutating func remove(_ name: String) {
        fields = fields.filter { !isNamed($0, name) }
    }

    @inline(__always)
    private func isNamed(_ field: Field, _ name: String) -> Bool {
        field.name.count == name.utf8.count && bytes.span.extracting(field.name).matches(name)
    }

    private static func decode(_ value: ArraySlice<UInt8>) -> String {
        if let text = try? UTF8Span(validating: value.span), text.isKnownASCII { return String(copying: text) }
        // A header cannot declare its charset. Most clients send UTF-8, and Python's and browsers send Latin-1.
        let text = DecodedText(Array(value))
        return (text.fault == nil ? text : DecodedText(Array(value), charset: "ISO-8859-1")).string
    }
}
