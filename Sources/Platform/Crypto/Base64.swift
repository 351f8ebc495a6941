/// The two alphabets of RFC 4648.
package enum Base64 {
    /// The standard alphabet, padded.
    package static func encode(_ bytes: [UInt8]) -> String {
        Alphabet.standard.encode(bytes) + String(repeating: "=", count: (3 - bytes.count % 3) % 3)
    }

    /// The standard alphabet. Padding is optional, but must be complete when present.
    package static func decode(_ text: String) -> [UInt8]? {
        var digits = Array(text.utf8)
        if digits.count.isMultiple(of: 4) {
            for _ in 0..<2 where digits.last == UInt8(ascii: "=") { digits.removeLast() }
        }
        return Alphabet.standard.decode(digits, requiringCanonicalForm: false)
    }

    /// The URL alphabet, unpadded.
    package static func encodeURL(_ bytes: [UInt8]) -> String {
        Alphabet.url.encode(bytes)
    }

    /// Accepts only what `encodeURL` produces, so different texts never stand for the same bytes.
    package static func decodeURL(_ text: String) -> [UInt8]? {
        Alphabet.url.decode(Array(text.utf8), requiringCanonicalForm: true)
    }
}

private struct Alphabet {
    static let standard = Alphabet(endingIn: "+/")
    static let url = Alphabet(endingIn: "-_")

    private let digits: [UInt8]
    private var values = [UInt8?](repeating: nil, count: 256)

    private init(endingIn lastTwo: String) {
        digits = Array(("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" + lastTwo).utf8)
        for (value, digit) in digits.enumerated() { values[Int(digit)] = UInt8(value) }
    }

    func encode(_ bytes: [UInt8]) -> String {
        String(unsafeUninitializedCapacity: (bytes.count * 4 + 2) / 3) { output in
            var (bits, bitCount, length) = (0, 0, 0)
            func emit(_ value: Int) {
                output[length] = digits[value & 0x3F]
                length += 1
            }
            for byte in bytes {
                bits = bits << 8 | Int(byte)
                bitCount += 8
                while bitCount >= 6 {
                    bitCount -= 6
                    emit(bits >> bitCount)
                }
            }
            if bitCount > 0 { emit(bits << (6 - bitCount)) }
            return length
        }
    }

    /// In the canonical form, the bits left over in the last digit are zero.
    func decode(_ text: [UInt8], requiringCanonicalForm: Bool) -> [UInt8]? {
        guard text.count % 4 != 1 else { return nil }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(text.count * 3 / 4)
        var (bits, bitCount) = (0, 0)
        for digit in text {
            guard let value = values[Int(digit)] else { return nil }
            bits = bits << 6 | Int(value)
            bitCount += 6
            if bitCount >= 8 {
                bitCount -= 8
                bytes.append(UInt8(bits >> bitCount))
                bits &= (1 << bitCount) - 1
            }
        }
        return bits == 0 || !requiringCanonicalForm ? bytes : nil
    }
}
