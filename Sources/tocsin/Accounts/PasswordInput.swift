import Glibc

/// Reads a password from a terminal or from standard input.
enum PasswordInput {
    static let byteLimit = 16_384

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
        while let byte = UInt8(exactly: getchar()), byte != UInt8(ascii: "\n") {
            guard bytes.count < byteLimit else { throw CommandError("the first line of the input is too long.") }
            bytes.append(byte)
        }
        // Windows editors add both of these to a file.
        if bytes.last == UInt8(ascii: "\r") { bytes.removeLast() }
        if bytes.starts(with: [0xEF, 0xBB, 0xBF]) { bytes.removeFirst(3) }
        guard !bytes.contains(0), let password = String(validating: bytes, as: UTF8.self) else {
            throw CommandError("the password must be text in UTF-8.")
        }
        return password
    }
}
