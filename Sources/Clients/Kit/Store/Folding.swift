import Foundation
import TocsinModel

extension Message {
    /// A line for each field. No phrase has a line break, so none matches across two.
    var searchedText: String { ([title, body] + tags).map(\.searchForm).joined(separator: "\n") }
}

extension String {
    /// What phones' keyboards put in unasked, and letters whose stroke Unicode does not count as an accent.
    private static let plainForms: [Unicode.Scalar: Unicode.Scalar] = Dictionary(
        uniqueKeysWithValues: zip("‘’“”„‐–—øłđħı".unicodeScalars, "''\"\"\"---oldhi".unicodeScalars))

    /// Without letter case and accents, and with one space for each run of spaces and control characters.
    var searchForm: String {
        var bytes = Array(utf8)
        if bytes.contains(where: { $0 >= 0x80 }) {
            let plain = compatible.folding(options: [.caseInsensitive, .diacriticInsensitive], locale: nil)
            bytes = plain.unicodeScalars.flatMap { ($0.properties.isWhitespace ? " " : Self.plainForms[$0] ?? $0).utf8 }
        }
        var count = 0
        for index in bytes.indices {
            let byte = bytes[index]
            let isSpace = byte <= 0x20 || byte == 0x7F
            guard !isSpace || count > 0 && bytes[count - 1] != 0x20 else { continue }
            bytes[count] = isSpace ? 0x20 : (0x41...0x5A).contains(byte) ? byte + 0x20 : byte
            count += 1
        }
        if count > 0, bytes[count - 1] == 0x20 { count -= 1 }
        return String(decoding: bytes[..<count], as: UTF8.self)
    }

    /// Names are compared without regard to letter case, Unicode form or outer spaces.
    var nameForm: String {
        compatible.folding(options: .caseInsensitive, locale: nil).trimmingCharacters(in: .whitespacesAndNewlines)
    }

    /// In NFKC. Normalizing takes quadratic time in a run of combining marks, so a run is cut at what any script needs.
    private var compatible: String {
        var run = 0
        let kept = unicodeScalars.filter {
            run = $0.properties.isGraphemeExtend || $0.properties.canonicalCombiningClass != .notReordered ? run + 1 : 0
            return run <= 30
        }
        return String(kept).precomposedStringWithCompatibilityMapping
    }
}
