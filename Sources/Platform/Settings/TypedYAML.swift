/// The text of a YAML file, without what editors and pasting do to it and libyaml would trip over.
struct TypedYAML {
    private static let noBreakSpaces: Set<Unicode.Scalar> = ["\u{A0}", "\u{2007}", "\u{202F}"]
    private static let curlyQuotes = "“”„‘’‚"

    let text: String

    init(_ bytes: [UInt8]) throws(FileMistake) {
        let lines = bytes.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
        if let index = lines.firstIndex(where: { $0.contains(0) || String(validating: $0, as: UTF8.self) == nil }) {
            throw FileMistake(line: index + 1, "This is not UTF-8. Save the file as UTF-8, or with a byte-order mark.")
        }
        let scalars = String(decoding: bytes, as: UTF8.self).unicodeScalars
        let spaced = String(String.UnicodeScalarView(scalars.map { Self.noBreakSpaces.contains($0) ? " " : $0 }))
        text = spaced.first { !$0.isWhitespace } == "{" ? Self.joiningSurrogates(in: spaced) : spaced
    }

    /// What is between the curly quotes of an unquoted scalar. Nil if it does not begin with one.
    static func insideCurlyQuotes(_ text: String, line: Int) throws(FileMistake) -> String? {
        guard let first = text.first, curlyQuotes.contains(first) else { return nil }
        guard text.count > 1, let last = text.last, (curlyQuotes + "\"'").contains(last) else {
            throw FileMistake(line: line, "This value begins with a curly quote. Put straight quotes around it.")
        }
        return String(text.dropFirst().dropLast())
    }

    /// Names the usual cause of a syntax error, of which libyaml tells only the effect.
    ///
    /// - Parameter start: The line on which the construct began that could not be finished.
    func mistake(_ problem: String, line: Int, start: Int?) -> FileMistake {
        let lines = text.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline)
        func content(_ number: Int) -> Substring { lines.dropFirst(number - 1).first ?? "" }
        if problem.contains("tab") || problem.contains("any token"), content(line).contains(/^[ -]*\t/) {
            return FileMistake(line: line, "This line is indented with a tab. YAML needs spaces.")
        }
        if let fence = lines.firstIndex(where: { $0.hasPrefix("```") }) {
            return FileMistake(line: fence + 1, "This line is Markdown, and not YAML. Delete the lines of ```.")
        }
        for number in [line, start ?? line] where content(number).contains(where: Self.curlyQuotes.contains) {
            return FileMistake(line: number, "This is not valid YAML. Replace its curly quotes with straight ones.")
        }
        var advice = ""
        if content(line).contains(/[:,\[-] *[*@%`]/) {
            advice = " Put quotes around a value that begins with *, @, % or `."
        } else if let start, start != line {
            advice = " Check the indentation, quotes and brackets from line \(start) on."
        }
        return FileMistake(line: line, "This is not valid YAML: \(problem).\(advice)")
    }

    /// JSON escapes an emoji as two halves, and YAML as one character.
    private static func joiningSurrogates(in json: String) -> String {
        json.replacing(/\\\\|\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})/) { match -> String in
            let halves = [match.1, match.2].compactMap { UInt16($0 ?? "", radix: 16) }
            return String(halves.isEmpty ? match.0 : String(decoding: halves, as: UTF16.self)[...])
        }
    }
}
