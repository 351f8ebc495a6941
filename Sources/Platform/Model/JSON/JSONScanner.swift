/// Checks a document's syntax in one pass, and notes where each value is.
struct JSONScanner {
    private let input: UnsafeBufferPointer<UInt8>
    private let limits: JSONIndex.Limits
    private var offset = 0
    private var entries: [JSONIndex.Entry] = []

    static func entries(of document: [UInt8], limits: JSONIndex.Limits) throws(Problem) -> [JSONIndex.Entry] {
        guard document.count <= limits.byteCount else {
            throw Problem(invalidJSON: "The JSON is longer than \(limits.byteCount) bytes.")
        }
        return try document.withUnsafeBufferPointer { input throws(Problem) in
            var scanner = JSONScanner(input: input, limits: limits)
            try scanner.scanValue(parent: 0, ordinal: 0, depth: 0)
            scanner.skipWhitespace()
            guard scanner.current == nil else { throw scanner.problem("expected nothing more after the first value") }
            return scanner.entries
        }
    }

    private init(input: UnsafeBufferPointer<UInt8>, limits: JSONIndex.Limits) {
        self.input = input
        self.limits = limits
        // This is a guess that spares most documents a second allocation.
        entries.reserveCapacity(min(8 + input.count / 12, 256))
    }

    private var current: UInt8? { offset < input.count ? input[offset] : nil }

    private mutating func scanValue(parent: Int, ordinal: Int, depth: Int) throws(Problem) {
        skipWhitespace()
        let position = entries.count
        guard position < limits.entryCount else { throw problem("it has over \(limits.entryCount) keys and values") }
        entries.append(JSONIndex.Entry(start: UInt32(offset), parent: UInt32(parent), ordinal: UInt32(ordinal)))
        let kind = try scanContent(ofEntryAt: position, depth: depth)
        let next = entries.count
        entries[position].finish(as: kind, end: offset, next: next)
    }

    private mutating func scanContent(ofEntryAt position: Int, depth: Int) throws(Problem) -> JSONIndex.Kind {
        switch current ?? 0 {
        case UInt8(ascii: "\""): return try scanString()
        case UInt8(ascii: "{"): return try scanCollection(.object, at: position, depth: depth + 1)
        case UInt8(ascii: "["): return try scanCollection(.array, at: position, depth: depth + 1)
        case UInt8(ascii: "-"), UInt8(ascii: "0")...UInt8(ascii: "9"): return try scanNumber()
        default:
            if skip(word: "true") { return .true }
            if skip(word: "false") { return .false }
            if skip(word: "null") { return .null }
            throw problem("expected a value; text needs double quotes around it")
        }
    }

    private mutating func scanCollection(_ kind: JSONIndex.Kind, at position: Int, depth: Int) throws(Problem)
        -> JSONIndex.Kind
    {
        guard depth <= limits.depth else { throw problem("it nests deeper than \(limits.depth) levels") }
        let closer: Unicode.Scalar = kind == .object ? "}" : "]"
        var ordinal = 0
        offset += 1
        repeat {
            skipWhitespace()
            if current == UInt8(ascii: closer) { break }
            if kind == .object {
                guard current == UInt8(ascii: "\"") else {
                    throw problem("expected a key in double quotes; check that the shell did not remove them")
                }
                try scanValue(parent: position, ordinal: ordinal, depth: depth)
                skipWhitespace()
                guard skip(":") else { throw problem("expected ':' after the key") }
            }
            try scanValue(parent: position, ordinal: ordinal, depth: depth)
            ordinal += 1
            skipWhitespace()
        } while skip(",")
        guard skip(closer) else {
            throw problem("expected ',' or '\(closer)'; a quote inside a string must be written \\\"")
        }
        return kind
    }

    private mutating func scanNumber() throws(Problem) -> JSONIndex.Kind {
        let start = offset
        _ = skip("-")
        var isValid = skip("0") ? !skipDigits() : skipDigits()
        if isValid, skip(".") { isValid = skipDigits() }
        if isValid, skip("e") || skip("E") {
            _ = skip("+") || skip("-")
            isValid = skipDigits()
        }
        guard isValid else { throw problem("expected a number such as 12, -0.5 or 1e3, without leading zeros") }
        guard offset - start <= limits.numberByteCount else {
            throw problem("a number is longer than \(limits.numberByteCount) characters")
        }
        return .number
    }

    private mutating func scanString() throws(Problem) -> JSONIndex.Kind {
        var hasEscapes = false
        var isASCII = true
        offset += 1
        while true {
            skipOrdinaryText(isASCII: &isASCII)
            if skip("\"") { return hasEscapes ? .escapedString : isASCII ? .asciiString : .unicodeString }
            guard current != nil else { throw problem("a string has no closing quote") }
            guard let escape = JSONEscape(in: input, at: offset) else {
                throw problem(#"a backslash begins no known escape; a backslash itself must be written \\"#)
            }
            hasEscapes = true
            offset += escape.byteCount
        }
    }

    /// Stops at a quote, a backslash or the end. Most of a document is such text, so it is taken eight bytes at a time.
    private mutating func skipOrdinaryText(isASCII: inout Bool) {
        let bytes = UnsafeRawBufferPointer(input)
        var cursor = offset
        var allBits: UInt64 = 0
        while cursor + 8 <= input.count {
            let word = bytes.loadUnaligned(fromByteOffset: cursor, as: UInt64.self)
            if word.hasByte(UInt8(ascii: "\"")) || word.hasByte(UInt8(ascii: "\\")) { break }
            allBits |= word
            cursor += 8
        }
        while cursor < input.count, input[cursor] != UInt8(ascii: "\""), input[cursor] != UInt8(ascii: "\\") {
            allBits |= UInt64(input[cursor])
            cursor += 1
        }
        if allBits & .highBitOfEachByte != 0 { isASCII = false }
        offset = cursor
    }

    private mutating func skip(_ character: Unicode.Scalar) -> Bool {
        guard current == UInt8(ascii: character) else { return false }
        offset += 1
        return true
    }

    private mutating func skip(word: String) -> Bool {
        guard input[offset...].starts(with: word.utf8) else { return false }
        offset += word.utf8.count
        return true
    }

    private mutating func skipDigits() -> Bool {
        let start = offset
        while offset < input.count, input[offset].isDigit { offset += 1 }
        return offset > start
    }

    private mutating func skipWhitespace() {
        while let byte = current, byte == 0x20 || byte == 0x0A || byte == 0x0D || byte == 0x09 { offset += 1 }
    }

    private func problem(_ reason: String) -> Problem {
        guard !input.isEmpty else { return Problem(invalidJSON: "The body is empty, but JSON was expected.") }
        guard current != nil else {
            return Problem(invalidJSON: "The JSON ends too soon: a closing quote or bracket, or a value, is missing.")
        }
        let before = input[..<offset]
        let line = before.count { $0 == UInt8(ascii: "\n") } + 1
        let column = before.reversed().prefix { $0 != UInt8(ascii: "\n") }.count { !UTF8.isContinuation($0) } + 1
        return Problem(invalidJSON: "The JSON is invalid at line \(line), column \(column): \(reason).")
    }
}

extension UInt64 {
    fileprivate static var lowBitOfEachByte: UInt64 { 0x0101_0101_0101_0101 }
    fileprivate static var highBitOfEachByte: UInt64 { 0x8080_8080_8080_8080 }

    /// A byte that equals `byte` becomes zero, and only a zero sets its high bit anew when one is taken from it.
    fileprivate func hasByte(_ byte: UInt8) -> Bool {
        let differences = self ^ (.lowBitOfEachByte &* UInt64(byte))
        return (differences &- .lowBitOfEachByte) & ~differences & .highBitOfEachByte != 0
    }
}
