import CSodium

package enum Hex {
    /// Two lower-case digits for each byte.
    package static func encode(_ bytes: [UInt8], after prefix: String = "") -> String {
        Sodium.prepare()
        let digitCount = bytes.count * 2
        // libsodium ends the digits with a zero byte.
        return String(unsafeUninitializedCapacity: prefix.utf8.count + digitCount + 1) { output in
            let start = output.initialize(fromContentsOf: prefix.utf8)
            output[start...].withMemoryRebound(to: CChar.self) { digits in
                _ = sodium_bin2hex(digits.baseAddress!, digits.count, bytes, bytes.count)
            }
            return start + digitCount
        }
    }

    /// Accepts pairs of digits in either case, and nothing else.
    package static func decode(_ text: String) -> [UInt8]? {
        Sodium.prepare()
        let byteCount = text.utf8.count / 2
        var bytes = [UInt8](repeating: 0, count: byteCount)
        return sodium_hex2bin(&bytes, byteCount, text, text.utf8.count, nil, nil, nil) == 0 ? bytes : nil
    }

    /// Whether `decode` accepts it.
    package static func isValid(_ text: String) -> Bool {
        var text = text
        return text.withUTF8 { digits in
            // Tokens are random, so a branch for each digit would often be mispredicted.
            var validCount = 0
            for byte in digits {
                let isNumber = byte &- UInt8(ascii: "0") < 10
                let isLetter = (byte | 0x20) &- UInt8(ascii: "a") < 6
                validCount &+= isNumber != isLetter ? 1 : 0
            }
            return validCount == digits.count && validCount.isMultiple(of: 2)
        }
    }
}
