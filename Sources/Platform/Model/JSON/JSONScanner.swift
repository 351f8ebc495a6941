/// Checks a document's syntax, and mends its strings, before Foundation sees it.
///
/// `JSONDecoder` checks a string or a number only when it is read, traps on some malformed ones, and does not say
/// where a document went wrong.
struct JSONScanner {
    static let nestingLimit = 64
    /// Far more than any sender's number type can hold.
    static let numberByteLimit = 100

    private let input: UnsafeBufferPointer<UInt8>
    private let masksNonIntegers: Bool
    private var index = 0
    /// The input before `copied`, with its repairs. Empty until the first repair.
    private var repaired: [UInt8] = []
    private var copied = 0

    /// Returns `document` itself, uncopied, unless it needed repairs. Inside strings, control characters are escaped,
    /// and invalid UTF-8 and lone surrogates become U+FFFD.
    ///
    /// - Parameter maskingNonIntegers: Puts an empty array in place of each number that no `Int64` equals.
    static func checked(_ document: [UInt8], maskingNonIntegers: Bool = false) throws(Problem) -> [UInt8] {
        try document.withUnsafeBufferPointer { input throws(Problem) in
            var scanner = JSONScanner(input: input, masksNonIntegers: maskingNonIntegers)
            try scanner.scanValue(depth: 0)
            scanner.skipWhitespace()
            guard scanner.current == nil else { throw scanner.problem("expected nothing more after the first value") }
            return scanner.repaired.isEmpty ? document : scanner.repaired + input[scanner.copied...]
        }
    }

    private init(input: UnsafeBufferPointer<UInt8>, masksNonIntegers: Bool) {
        self.input = input
        self.masksNonIntegers = masksNonIntegers
    }

    private var current: Unicode.Scalar? { index < input.count ? Unicode.Scalar(input[index]) : nil }

    private mutating func scanValue(depth: Int) throws(Problem) {
        skipWhitespace()
        if current == "{" || current == "[" {
            try scanCollection(depth: depth + 1)
        } else if skip("\"") {
            try scanRestOfString()
        } else if current == "-" || (index < input.count && input[index].isDigit) {
            try scanNumber()
        } else if !skip(word: "true"), !skip(word: "false"), !skip(word: "null") {
            throw problem("expected a value; text needs double quotes around it")
        }
    }

    /// A comma after the last element is let through, as Foundation accepts it.
    private mutating func scanCollection(depth: Int) throws(Problem) {
        guard depth <= Self.nestingLimit else { throw problem("it nests deeper than \(Self.nestingLimit) levels") }
        let isObject = current == "{"
        let closer: Unicode.Scalar = isObject ? "}" : "]"
        index += 1
        repeat {
            skipWhitespace()
            if current == closer { break }
            if isObject {
                guard skip("\"") else {
                    throw problem("expected a key in double quotes; check that the shell did not remove them")
                }
                try scanRestOfString()
                skipWhitespace()
                guard skip(":") else { throw problem("expected ':' after the key") }
            }
            try scanValue(depth: depth)
            skipWhitespace()
        } while skip(",")
        guard skip(closer) else {
            throw problem("expected ',' or '\(closer)'; a quote inside a string must be written \\\"")
        }
    }

    private mutating func scanNumber() throws(Problem) {
        let start = index
        _ = skip("-")
        var isValid = skip("0") ? !skipDigits() : skipDigits()
        if isValid, skip(".") { isValid = skipDigits() }
        if isValid, skip("e") || skip("E") {
            _ = skip("+") || skip("-")
            isValid = skipDigits()
        }
        guard isValid else { throw problem("expected a number such as 12, -0.5 or 1e3, without leading zeros") }
        guard index - start <= Self.numberByteLimit else {
            throw problem("a number is longer than \(Self.numberByteLimit) characters")
        }
        guard masksNonIntegers else { return }
        let text = String(decoding: input[start..<index], as: UTF8.self)
        if Int64(text) == nil, Double(text).flatMap(Int64.init(exactly:)) == nil {
            repaired += Array(input[copied..<start]) + "[]".utf8
            copied = index
        }
    }

    private mutating func scanRestOfString() throws(Problem) {
        while index < input.count {
            let byte = input[index]
            if byte == UInt8(ascii: "\"") {
                index += 1
                return
            } else if byte == UInt8(ascii: "\\") {
                try scanEscape()
            } else if byte < 0x20 {
                repair(with: JSONEscape(ascii: byte))
            } else if byte < 0x80 {
                index += 1
            } else {
                scanMultibyteCharacter()
            }
        }
        throw problem("a string has no closing quote")
    }

    private mutating func scanMultibyteCharacter() {
        var parser = UTF8.ForwardParser()
        var rest = input[index...].makeIterator()
        switch parser.parseScalar(from: &rest) {
        case .valid(let character): index += character.count
        case .error(let length): repair(with: JSONEscape(replacingByteCount: length))
        case .emptyInput: break
        }
    }

    private mutating func scanEscape() throws(Problem) {
        if index + 1 < input.count, #""\/bfnrt"#.utf8.contains(input[index + 1]) {
            index += 2
            return
        }
        guard let unit = escapedCodeUnit(at: index) else {
            throw problem(#"a backslash begins no known escape; a backslash itself must be written \\"#)
        }
        if !UTF16.isSurrogate(unit) {
            index += 6
        } else if UTF16.isLeadSurrogate(unit), escapedCodeUnit(at: index + 6).map(UTF16.isTrailSurrogate) == true {
            index += 12
        } else {
            repair(with: JSONEscape(replacingByteCount: 6))
        }
    }

    /// Reads `\uXXXX`.
    private func escapedCodeUnit(at start: Int) -> UInt16? {
        guard start + 6 <= input.count, input[start] == UInt8(ascii: "\\"), input[start + 1] == UInt8(ascii: "u")
        else { return nil }
        var unit: UInt16 = 0
        for byte in input[start + 2..<start + 6] {
            guard let digit = Character(Unicode.Scalar(byte)).hexDigitValue else { return nil }
            unit = unit << 4 | UInt16(digit)
        }
        return unit
    }

    private mutating func repair(with escape: JSONEscape) {
        repaired += UnsafeBufferPointer(rebasing: input[copied..<index])
        escape.write(to: &repaired)
        index += escape.sourceByteCount
        copied = index
    }

    private mutating func skip(_ character: Unicode.Scalar) -> Bool {
        guard current == character else { return false }
        index += 1
        return true
    }

    private mutating func skip(word: String) -> Bool {
        guard input[index...].starts(with: word.utf8) else { return false }
        index += word.utf8.count
        return true
    }

    private mutating func skipDigits() -> Bool {
        let start = index
        while index < input.count, input[index].isDigit { index += 1 }
        return index > start
    }

    private mutating func skipWhitespace() {
        while current == " " || current == "\n" || current == "\r" || current == "\t" { index += 1 }
    }

    private func problem(_ reason: String) -> Problem {
        guard !input.isEmpty else { return Problem(invalidJSON: "The body is empty, but JSON was expected.") }
        guard current != nil else {
            return Problem(invalidJSON: "The JSON ends too soon: a closing quote or bracket, or a value, is missing.")
        }
        let before = input[..<index]
        let line = before.count { $0 == UInt8(ascii: "\n") } + 1
        let column = before.reversed().prefix { $0 != UInt8(ascii: "\n") }.count { !UTF8.isContinuation($0) } + 1
        return Problem(invalidJSON: "The JSON is invalid at line \(line), column \(column): \(reason).")
    }
}
