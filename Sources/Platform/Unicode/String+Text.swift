import CUTF8Proc
import Glibc

extension String {
    /// The form in which texts are compared: NFKC with case folding, and without invisible characters.
    ///
    /// Ids are derived from it, and Unicode promises that it stays the same for every assigned character.
    package var folded: String {
        if utf8.allSatisfy({ $0 < 0x80 }) { return lowercased() }
        // Normalizing is quadratic in a run of combining marks, so long text goes in pieces. A piece ends between
        // characters, which changes nothing, unless one character is longer than any real one.
        var (result, piece) = ("", [UInt8]())
        func flush() {
            result += Self.fold(piece)
            piece = []
        }
        for character in self {
            for scalar in character.unicodeScalars {
                piece += scalar.utf8
                if piece.count >= 2 * Self.pieceByteCount { flush() }
            }
            if piece.count >= Self.pieceByteCount { flush() }
        }
        flush()
        return result
    }

    private static let pieceByteCount = 128

    private static func fold(_ bytes: [UInt8]) -> String {
        guard !bytes.isEmpty else { return "" }
        let options =
            UTF8PROC_STABLE.rawValue | UTF8PROC_COMPOSE.rawValue | UTF8PROC_COMPAT.rawValue | UTF8PROC_CASEFOLD.rawValue
            | UTF8PROC_IGNORE.rawValue
        var result: UnsafeMutablePointer<UInt8>?
        let count = utf8proc_map(bytes, bytes.count, &result, utf8proc_option_t(options))
        defer { free(result) }
        guard count >= 0 else { return String(decoding: bytes, as: UTF8.self) }
        return String(decoding: UnsafeBufferPointer(start: result, count: count), as: UTF8.self)
    }

    package var withoutOuterSpaces: String {
        if let first = utf8.first, let last = utf8.last, (0x21..<0x80).contains(first), (0x21..<0x80).contains(last) {
            return self
        }
        var scalars = unicodeScalars[...]
        while scalars.first?.properties.isWhitespace == true { scalars.removeFirst() }
        while scalars.last?.properties.isWhitespace == true { scalars.removeLast() }
        return String(Substring(scalars))
    }

    /// The text itself if it fits, or else its start, ending on a whole character and an ellipsis.
    package func cut(toByteCount limit: Int) -> String {
        guard utf8.count > limit else { return self }
        var room = limit - "…".utf8.count
        let kept = prefix { character in
            room -= character.utf8.count
            return room >= 0
        }
        return kept + "…"
    }
}
