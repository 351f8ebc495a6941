import Foundation
import TocsinModel

extension Message {
    /// A line for each field. No phrase has a line break, so none matches across two.
    var searchedText: String { ([title, body] + tags).map(\.searchForm).joined(separator: "\n") }
}

extension String {
    /// Without letter case, accents and invisible characters, and with one space for each run of spaces and control
    /// characters. `Tests/Fixtures/search.json` holds this and the node's form to the same cases.
    var searchForm: String {
        var bytes = Array(utf8)
        if bytes.contains(where: { $0 >= 0x80 }) {
            let visible = String(unicodeScalars.filter { !$0.properties.isDefaultIgnorableCodePoint })
            let folded = visible.compatible.folding(options: .caseInsensitive, locale: nil).compatible
            bytes = folded.unicodeScalars.compactMap(\.plainForm).flatMap(\.utf8)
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

extension Unicode.Scalar {
    /// What phones' keyboards put in unasked, and letters whose stroke Unicode does not count as an accent.
    private static let plainForms: [Unicode.Scalar: Unicode.Scalar] = Dictionary(
        uniqueKeysWithValues: zip("‘’“”„‐–—øłđħı".unicodeScalars, "''\"\"\"---oldhi".unicodeScalars))

    /// The letter under each accented one. Marks that spell a word, as in Thai, Hindi or Japanese, are elsewhere.
    private static let baseLetters: [Unicode.Scalar: Unicode.Scalar] = {
        let ranges: [ClosedRange<UInt32>] = [0xC0...0x52F, 0x622...0x626, 0x1E00...0x1FFF]
        var letters: [Unicode.Scalar: Unicode.Scalar] = [:]
        for scalar in ranges.joined().compactMap({ Unicode.Scalar($0) }) {
            letters[scalar] = String(scalar).decomposedStringWithCanonicalMapping.unicodeScalars.first
        }
        return letters
    }()

    /// Nil for an accent itself, and for the optional vowel points of Hebrew and Arabic.
    fileprivate var plainForm: Unicode.Scalar? {
        switch value {
        case 0..<0x80:
            return self
        case 0x300...0x36F, 0x591...0x5C7, 0x64B...0x65F, 0x670:
            return properties.generalCategory == .nonspacingMark ? nil : self
        default:
            if properties.isWhitespace || properties.generalCategory == .control { return " " }
            let letter = Self.baseLetters[self] ?? self
            return Self.plainForms[letter] ?? letter
        }
    }
}
