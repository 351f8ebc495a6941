import Glibc
import TocsinText

/// Reads a password from a terminal or from standard input.
enum PasswordInput {
    static let byteLimit = 16_384
    private static let lineFeed = UInt8(ascii: "\n")

    static var isInteractive: Bool { isatty(STDIN_FILENO) == 1 }

    /// Empty if none was given. A terminal does not show it, and is asked twice for a new one.
    static func read(prompt: String, isNew: Bool = true) throws -> String {
        guard isInteractive else { return try firstLine() }
        func ask(_ prompt: String) -> String { getpass(prompt).map { String(cString: $0) } ?? "" }
        let password = ask(prompt)
        guard !isNew || password.isEmpty || password == ask("Again: ") else {
            throw CommandError("the two passwords differ.")
        }
        return password
    }

    private static func firstLine() throws -> String {
        var bytes: [UInt8] = []
        while let byte = UInt8(exactly: getchar()) {
            guard bytes.count <= byteLimit else { throw CommandError("the first line of the input is too long.") }
            bytes.append(byte)
            // A line feed takes up to four bytes, and in UTF-16 its byte also occurs within other characters.
            if bytes.suffix(4).contains(lineFeed), DecodedText(bytes).utf8.last == lineFeed { break }
        }
        let text = DecodedText(bytes)
        guard text.fault == nil, !text.utf8.contains(0) else {
            throw CommandError("the password must be text in UTF-8, or begin with a byte-order mark.")
        }
        var line = text.string.unicodeScalars
        if line.last == "\n" { line.removeLast() }
        if line.last == "\r" { line.removeLast() }
        return String(line)
    }
}
