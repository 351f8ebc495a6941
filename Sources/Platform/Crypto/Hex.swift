package enum Hex {
    /// Two lower-case digits for each byte.
    package static func encode(_ bytes: [UInt8], after prefix: String = "") -> String {
        String(unsafeUninitializedCapacity: prefix.utf8.count + bytes.count * 2) { output in
            var count = output.initialize(fromContentsOf: prefix.utf8)
            for byte in bytes {
                (output[count], output[count + 1]) = (digit(byte >> 4), digit(byte & 0xF))
                count += 2
            }
            return count
        }
    }

    /// Accepts pairs of digits in either case, and nothing else.
    package static func decode(_ text: String) -> [UInt8]? {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(text.utf8.count / 2)
        var digits = text.utf8.makeIterator()
        while let first = digits.next() {
            guard let high = value(of: first), let low = digits.next().flatMap(value) else { return nil }
            bytes.append(high << 4 | low)
        }
        return bytes
    }

    /// Whether `decode` accepts it.
    package static func isValid(_ text: String) -> Bool {
        var text = text
        return text.withUTF8 { $0.count.isMultiple(of: 2) && $0.allSatisfy { value(of: $0) != nil } }
    }

    private static func digit(_ value: UInt8) -> UInt8 {
        value + (value < 10 ? UInt8(ascii: "0") : UInt8(ascii: "a") - 10)
    }

    private static func value(of digit: UInt8) -> UInt8? {
        switch Unicode.Scalar(digit) {
        case "0"..."9": digit - UInt8(ascii: "0")
        case "a"..."f": digit - UInt8(ascii: "a") + 10
        case "A"..."F": digit - UInt8(ascii: "A") + 10
        default: nil
        }
    }
}
