import Glibc

extension Span<UInt8> {
    /// Uses the C library's search, which looks at many bytes in a step.
    func firstIndex(of byte: UInt8, from start: Int) -> Int? {
        withUnsafeBytes { bytes in
            guard start < bytes.count, let base = bytes.baseAddress,
                let found = memchr(base + start, Int32(byte), bytes.count - start)
            else { return nil }
            return UnsafeRawPointer(found) - base
        }
    }

    /// Whether `text`, which is in lower case, stands at `start` in any case.
    func matches(_ text: [UInt8], at start: Int = 0) -> Bool {
        guard count - start >= text.count else { return false }
        for index in text.indices where self[start + index] | 0x20 != text[index] | 0x20 { return false }
        return true
    }

    /// The first run of digits from `start` on.
    func number(from start: Int, radix: Int = 10) -> Int? {
        var value: Int?
        for index in Swift.min(start, count)..<count {
            if let digit = self[index].hexDigit, digit < radix {
                guard value ?? 0 < 1 << 48 else { return nil }
                value = (value ?? 0) * radix + digit
            } else if value != nil {
                break
            }
        }
        return value
    }
}

extension UInt8 {
    var hexDigit: Int? {
        switch self {
        case 0x30...0x39: Int(self) - 0x30
        case 0x41...0x46, 0x61...0x66: Int(self & 0x0F) + 9
        default: nil
        }
    }
}
