/// A character that a JSON string holds as an escape sequence.
struct JSONEscape {
    private let code: UInt16
    /// How many bytes of the original text the sequence stands for.
    let sourceByteCount: Int

    init(ascii byte: UInt8) {
        (code, sourceByteCount) = (UInt16(byte), 1)
    }

    /// The replacement character, in place of bytes that are no character at all.
    init(replacingByteCount count: Int) {
        (code, sourceByteCount) = (0xFFFD, count)
    }

    /// Matches U+0085, U+2028 and U+2029. The text must be valid UTF-8.
    @inline(__always)
    init?(lineSeparatorIn utf8: UnsafeBufferPointer<UInt8>, at index: Int) {
        if utf8[index] == 0xC2, utf8[index + 1] == 0x85 {
            (code, sourceByteCount) = (0x85, 2)
        } else if utf8[index] == 0xE2, utf8[index + 1] == 0x80, utf8[index + 2] & 0xFE == 0xA8 {
            (code, sourceByteCount) = (0x2028 + UInt16(utf8[index + 2] & 1), 3)
        } else {
            return nil
        }
    }

    func write(to bytes: inout [UInt8]) {
        bytes.append(UInt8(ascii: "\\"))
        switch code {
        case 0x09: bytes.append(UInt8(ascii: "t"))
        case 0x0A: bytes.append(UInt8(ascii: "n"))
        case 0x0D: bytes.append(UInt8(ascii: "r"))
        case 0x22, 0x5C: bytes.append(UInt8(code))
        default:
            bytes.append(UInt8(ascii: "u"))
            for shift in stride(from: 12, through: 0, by: -4) {
                let digit = UInt8(code >> shift & 0xF)
                bytes.append(digit < 10 ? UInt8(ascii: "0") + digit : UInt8(ascii: "a") + digit - 10)
            }
        }
    }
}
