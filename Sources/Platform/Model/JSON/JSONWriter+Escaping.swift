extension JSONWriter {
    /// Which characters of a string are escaped, and how. Each choice escapes what JSON requires, and U+0085, U+2028
    /// and U+2029, which some line readers take for the end of a line.
    ///
    /// Stored bytes are compared and hashed, so `standard` and `canonical` must never change.
    package enum Escaping: Sendable {
        /// Also escapes DEL. Messages are stored so.
        case standard
        /// Writes a backspace as `\b` and a form feed as `\f`. `JSON.encode` uses it.
        case canonical
        /// Also escapes every other control character, and those that change the direction of text.
        case terminal

        /// The character that begins at `index` of valid UTF-8, if it is to be escaped.
        @inline(__always)
        func escapedScalar(in utf8: UnsafeBufferPointer<UInt8>, at index: Int) -> Unicode.Scalar? {
            // Beyond ASCII, only U+0080 to U+00BF and U+2000 to U+2FFF need a look.
            let code: UInt32
            switch utf8[index] {
            case 0..<0x80: code = UInt32(utf8[index])
            case 0xC2: code = UInt32(utf8[index + 1])
            case 0xE2: code = 0x2000 | UInt32(utf8[index + 1] & 0x3F) << 6 | UInt32(utf8[index + 2] & 0x3F)
            default: return nil
            }
            return escapes(code) ? Unicode.Scalar(code) : nil
        }

        func write(_ scalar: Unicode.Scalar, to bytes: inout [UInt8]) {
            bytes.append(UInt8(ascii: "\\"))
            switch scalar {
            case "\"", "\\": bytes.append(UInt8(ascii: scalar))
            case "\t": bytes.append(UInt8(ascii: "t"))
            case "\n": bytes.append(UInt8(ascii: "n"))
            case "\r": bytes.append(UInt8(ascii: "r"))
            case "\u{8}" where self == .canonical: bytes.append(UInt8(ascii: "b"))
            case "\u{C}" where self == .canonical: bytes.append(UInt8(ascii: "f"))
            default:
                bytes.append(UInt8(ascii: "u"))
                for shift in stride(from: 12, through: 0, by: -4) {
                    let digit = UInt8(scalar.value >> shift & 0xF)
                    bytes.append(digit < 10 ? UInt8(ascii: "0") + digit : UInt8(ascii: "a") + digit - 10)
                }
            }
        }

        private func escapes(_ code: UInt32) -> Bool {
            switch code {
            case 0..<0x20, 0x22, 0x5C, 0x85, 0x2028, 0x2029: true
            case 0x7F: self != .canonical
            case 0x80...0x9F, 0x202A...0x202E, 0x2066...0x2069: self == .terminal
            default: false
            }
        }
    }
}
