import CUTF8Proc

extension String {
    /// The form in which text is searched: folded, without accents, and with one space for each run of spaces and
    /// control characters. Marks that spell a word, as in Thai, Hindi or Japanese, stay.
    package var searchable: String {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(utf8.count)
        var isAfterSpace = true
        for scalar in folded.unicodeScalars {
            let value = scalar.value
            if value > 0x20 && value < 0x7F {
                bytes.append(UInt8(truncatingIfNeeded: value))
                isAfterSpace = false
            } else if value <= 0xA0 || scalar.properties.isWhitespace {
                if !isAfterSpace { bytes.append(0x20) }
                isAfterSpace = true
            } else if let plain = scalar.withoutAccents {
                bytes += plain.utf8
                isAfterSpace = false
            }
        }
        if bytes.last == 0x20 { bytes.removeLast() }
        return String(decoding: bytes, as: UTF8.self)
    }
}

extension Unicode.Scalar {
    /// Letters whose stroke Unicode does not count as an accent, and punctuation that keyboards put in unasked.
    private static let plainForms: [Unicode.Scalar: Unicode.Scalar] = [
        "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "‘": "'", "’": "'", "“": "\"", "”": "\"", "„": "\"",
        "‐": "-", "–": "-", "—": "-",
    ]

    /// Nil for an accent itself, and for the optional vowel points of Hebrew and Arabic.
    fileprivate var withoutAccents: Unicode.Scalar? {
        switch value {
        case 0x300...0x36F, 0x591...0x5C7, 0x64B...0x65F, 0x670:
            return properties.generalCategory == .nonspacingMark ? nil : self
        case 0xC0...0x52F, 0x622...0x626, 0x1E00...0x201F:
            // A canonical decomposition has at most four parts, and the letter comes first.
            var parts = [Int32](repeating: 0, count: 4)
            let count = utf8proc_decompose_char(Int32(value), &parts, 4, UTF8PROC_DECOMPOSE, nil)
            let letter = (1...4).contains(count) ? Unicode.Scalar(UInt32(parts[0])) ?? self : self
            return Self.plainForms[letter] ?? letter
        default:
            return self
        }
    }
}
