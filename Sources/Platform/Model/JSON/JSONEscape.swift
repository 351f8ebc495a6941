/// An escape sequence that was read from a JSON string.
struct JSONEscape {
    private static let codeUnitByteCount = #"\u0000"#.utf8.count

    /// U+FFFD for a lone surrogate.
    let scalar: Unicode.Scalar
    let byteCount: Int

    /// Nil if the backslash at `start` begins no known escape.
    init?(in bytes: UnsafeBufferPointer<UInt8>, at start: Int) {
        guard start + 1 < bytes.count else { return nil }
        if let scalar = Self.scalar(named: Unicode.Scalar(bytes[start + 1])) {
            self.scalar = scalar
            byteCount = 2
            return
        }
        guard let unit = Self.codeUnit(in: bytes, at: start) else { return nil }
        if UTF16.isLeadSurrogate(unit), let trail = Self.codeUnit(in: bytes, at: start + Self.codeUnitByteCount),
            UTF16.isTrailSurrogate(trail)
        {
            scalar = Unicode.Scalar(0x10000 + (UInt32(unit & 0x3FF) << 10) + UInt32(trail & 0x3FF)) ?? "\u{FFFD}"
            byteCount = 2 * Self.codeUnitByteCount
        } else {
            scalar = Unicode.Scalar(unit) ?? "\u{FFFD}"
            byteCount = Self.codeUnitByteCount
        }
    }

    private static func scalar(named letter: Unicode.Scalar) -> Unicode.Scalar? {
        switch letter {
        case "\"", "\\", "/": letter
        case "b": "\u{8}"
        case "f": "\u{C}"
        case "n": "\n"
        case "r": "\r"
        case "t": "\t"
        default: nil
        }
    }

    /// Reads `\uXXXX`.
    private static func codeUnit(in bytes: UnsafeBufferPointer<UInt8>, at start: Int) -> UInt16? {
        let end = start + codeUnitByteCount
        guard end <= bytes.count, bytes[start] == UInt8(ascii: "\\"), bytes[start + 1] == UInt8(ascii: "u")
        else { return nil }
        var unit: UInt16 = 0
        for byte in bytes[start + 2..<end] {
            guard let digit = value(ofHexDigit: byte) else { return nil }
            unit = unit << 4 | UInt16(digit)
        }
        return unit
    }

    private static func value(ofHexDigit byte: UInt8) -> UInt8? {
        switch byte {
        case UInt8(ascii: "0")...UInt8(ascii: "9"): byte - UInt8(ascii: "0")
        case UInt8(ascii: "a")...UInt8(ascii: "f"): byte - UInt8(ascii: "a") + 10
        case UInt8(ascii: "A")...UInt8(ascii: "F"): byte - UInt8(ascii: "A") + 10
        default: nil
        }
    }
}
