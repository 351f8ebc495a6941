import TocsinAccounts

/// Reads InfluxDB's line protocol, a point at a time, in time that is linear in the input.
struct LineParser {
    /// Why a line is no point. It completes "line 3:".
    struct Fault: Error, Equatable {
        let reason: String
    }

    static let tagLimit = 256
    static let fieldLimit = 1024

    /// Where the line that was read last begins.
    private(set) var lineStart = 0
    private let bytes: [UInt8]
    private let precision: Precision
    private var index = 0

    init(_ bytes: [UInt8], precision: Precision) {
        self.bytes = bytes
        self.precision = precision
    }

    /// Replaces `point`, whose storage is used again. False at the end. After a fault it goes on with the next line.
    mutating func read(into point: inout Point) throws(Fault) -> Bool {
        while index < bytes.count {
            lineStart = index
            skipSpaces()
            if next == .hash { index = bytes[index...].firstIndex(of: .lineFeed) ?? bytes.count }
            if takeLineEnd() { continue }
            do {
                try readPoint(into: &point)
                return true
            } catch {
                skipRestOfLine()
                throw error
            }
        }
        return false
    }

    private var next: UInt8? { index < bytes.count ? bytes[index] : nil }

    private mutating func readPoint(into point: inout Point) throws(Fault) {
        let start = index
        point.measurement = try name(endingAtEquals: false, of: "the measurement")
        point.measurementRange = start..<index
        point.tags.removeAll(keepingCapacity: true)
        while take(.comma) { point.tags.append(try tag(count: point.tags.count)) }
        point.tags.sort { $0.key.lexicographicallyPrecedes($1.key) }
        if let repeated = point.tags.indices.dropFirst().first(where: { point.tags[$0].key == point.tags[$0 - 1].key })
        {
            throw Fault(reason: "the tag \(Self.quote(point.tags[repeated].key)) is given twice")
        }
        guard next == .space else { throw unexpected("a space and a field, such as value=1") }
        skipSpaces()
        point.fields.removeAll(keepingCapacity: true)
        repeat { point.fields.append(try field(count: point.fields.count)) } while take(.comma)
        point.contentRange = point.measurementRange.upperBound..<index
        point.nanoseconds = nil
        skipSpaces()
        if takeLineEnd() { return }
        point.nanoseconds = try timestamp()
        skipSpaces()
        guard takeLineEnd() else { throw unexpected("the end of the line after the timestamp") }
    }

    private mutating func tag(count: Int) throws(Fault) -> Point.Tag {
        guard count < Self.tagLimit else { throw Fault(reason: "a point may have \(Self.tagLimit) tags") }
        let key = try name(endingAtEquals: true, of: "a tag's key")
        guard take(.equals) else { throw unexpected("= after the tag \(Self.quote(key))") }
        return Point.Tag(key: key, value: try name(endingAtEquals: true, of: "a value for the tag \(Self.quote(key))"))
    }

    private mutating func field(count: Int) throws(Fault) -> Point.Field {
        guard count < Self.fieldLimit else { throw Fault(reason: "a point may have \(Self.fieldLimit) fields") }
        let key = try name(endingAtEquals: true, of: "a field's key")
        guard take(.equals) else {
            throw unexpected("= after the field \(Self.quote(key)) (a space in a name or a tag needs a backslash)")
        }
        if next == .quote { return Point.Field(key: key, value: .string(try string())) }
        guard let value = Point.Value(unquoted: word()) else {
            throw Fault(
                reason: "the field \(Self.quote(key)) must be a number in range, a boolean or a string in double quotes"
            )
        }
        return Point.Field(key: key, value: value)
    }

    private mutating func timestamp() throws(Fault) -> Int64 {
        guard let count = Int64(digits: word()) else {
            throw Fault(reason: "the timestamp must be a whole number that fits in 64 bits")
        }
        let (nanoseconds, overflows) = count.multipliedReportingOverflow(by: precision.nanoseconds)
        guard !overflows else { throw Fault(reason: "the timestamp is out of range. Check ?precision=") }
        return nanoseconds
    }

    /// A backslash escapes the next byte only if that would end the name, and is otherwise itself.
    private mutating func name(endingAtEquals: Bool, of what: @autoclosure () -> String) throws(Fault) -> Point.Text {
        func ends(_ byte: UInt8) -> Bool { byte == .space || byte == .comma || (byte == .equals && endingAtEquals) }
        let start = index
        var hasEscapes = false
        var highBits = UInt8(0)
        while let byte = next, byte >= .space, byte != 0x7F, !ends(byte) {
            let isEscape = byte == .backslash && index + 1 < bytes.count && ends(bytes[index + 1])
            hasEscapes = hasEscapes || isEscape
            highBits = highBits | byte
            index += isEscape ? 2 : 1
        }
        guard index > start else { throw unexpected(what()) }
        let raw = bytes[start..<index]
        if highBits >= 0x80 { try Self.validate(raw) }
        guard hasEscapes else { return raw }
        return raw.indices.filter { raw[$0] != .backslash || $0 + 1 == index || !ends(raw[$0 + 1]) }.map { raw[$0] }[
            ...]
    }

    private mutating func string() throws(Fault) -> Point.Text {
        guard let end = endOfString(openingAt: index) else {
            throw Fault(reason: "a string lacks its closing quote, or has a quote without a backslash in it")
        }
        var raw = bytes[(index + 1)..<(end - 1)]
        index = end
        try Self.validate(raw)
        guard raw.contains(.backslash) else { return raw }
        var text: [UInt8] = []
        while let byte = raw.popFirst() {
            let escaped = byte == .backslash ? raw.first?.unescapedInString : nil
            if escaped != nil { raw.removeFirst() }
            text.append(escaped ?? byte)
        }
        return text[...]
    }

    /// Just past the closing quote, unless there is none or something that ends no field follows it.
    private func endOfString(openingAt start: Int) -> Int? {
        var end = start + 1
        while end < bytes.count, bytes[end] != .quote { end += bytes[end] == .backslash ? 2 : 1 }
        guard end < bytes.count, end + 1 == bytes.count || bytes[end + 1].endsWord else { return nil }
        return end + 1
    }

    private mutating func word() -> Point.Text {
        let start = index
        while let byte = next, !byte.endsWord { index += 1 }
        return bytes[start..<index]
    }

    /// Passes over strings, so that a line feed in one cannot begin a point.
    private mutating func skipRestOfLine() {
        while let byte = next {
            index += 1
            if byte == .lineFeed { return }
            if byte == .equals, next == .quote { index = endOfString(openingAt: index) ?? index }
        }
    }

    private mutating func skipSpaces() {
        while next == .space { index += 1 }
    }

    private mutating func take(_ byte: UInt8) -> Bool {
        guard next == byte else { return false }
        index += 1
        return true
    }

    private mutating func takeLineEnd() -> Bool {
        if next == .carriageReturn, index + 1 == bytes.count || bytes[index + 1] == .lineFeed { index += 1 }
        return next == nil || take(.lineFeed)
    }

    private func unexpected(_ expectation: String) -> Fault {
        let isLineEnd = next == nil || next == .lineFeed || next == .carriageReturn
        return Fault(
            reason: "expected \(expectation), not "
                + (isLineEnd ? "the end of the line" : Self.quote(bytes[index...index])))
    }

    private static func validate(_ text: Point.Text) throws(Fault) {
        guard String(validating: text, as: UTF8.self) != nil else { throw Fault(reason: "the text is not UTF-8") }
    }

    private static func quote(_ text: Point.Text) -> String { text.prefix(64).string.debugDescription }
}

extension UInt8 {
    static let lineFeed = UInt8(ascii: "\n")
    static let space = UInt8(ascii: " ")
    fileprivate static let carriageReturn = UInt8(ascii: "\r")
    fileprivate static let hash = UInt8(ascii: "#")
    fileprivate static let comma = UInt8(ascii: ",")
    fileprivate static let equals = UInt8(ascii: "=")
    fileprivate static let quote = UInt8(ascii: "\"")
    fileprivate static let backslash = UInt8(ascii: "\\")

    fileprivate var endsWord: Bool { self == .space || self == .comma || self == .lineFeed || self == .carriageReturn }

    fileprivate var unescapedInString: UInt8? {
        switch Unicode.Scalar(self) {
        case "\"", "\\": self
        case "n": .lineFeed
        case "r": .carriageReturn
        case "t": UInt8(ascii: "\t")
        default: nil
        }
    }
}
