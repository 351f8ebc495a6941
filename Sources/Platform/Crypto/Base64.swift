import CSodium

/// The two alphabets of RFC 4648.
package enum Base64 {
    /// The standard alphabet, padded.
    package static func encode(_ bytes: [UInt8]) -> String {
        encode(bytes, variant: sodium_base64_VARIANT_ORIGINAL)
    }

    /// The standard alphabet. Padding is optional, but must be complete when present.
    package static func decode(_ text: String) -> [UInt8]? {
        var digits = text.utf8[...]
        if digits.count.isMultiple(of: 4) {
            for _ in 0..<2 where digits.last == UInt8(ascii: "=") { digits.removeLast() }
        }
        // libsodium refuses a last digit whose spare bits are set, which other decoders take. Filling the last group
        // with zero digits moves those bits into bytes that are then dropped.
        let missingCount = (4 - digits.count % 4) % 4
        guard missingCount < 3 else { return nil }
        let filled = String(Substring(digits)) + String(repeating: "A", count: missingCount)
        return decode(filled, variant: sodium_base64_VARIANT_ORIGINAL)?.dropLast(missingCount)
    }

    /// The URL alphabet, unpadded.
    package static func encodeURL(_ bytes: [UInt8]) -> String {
        encode(bytes, variant: sodium_base64_VARIANT_URLSAFE_NO_PADDING)
    }

    /// Accepts only what `encodeURL` produces, so different texts never stand for the same bytes.
    package static func decodeURL(_ text: String) -> [UInt8]? {
        decode(text, variant: sodium_base64_VARIANT_URLSAFE_NO_PADDING)
    }

    private static func encode(_ bytes: [UInt8], variant: Int32) -> String {
        Sodium.prepare()
        // This counts the zero byte with which libsodium ends the digits.
        let capacity = sodium_base64_encoded_len(bytes.count, variant)
        return String(unsafeUninitializedCapacity: capacity) { output in
            output.withMemoryRebound(to: CChar.self) { digits in
                _ = sodium_bin2base64(digits.baseAddress!, capacity, bytes, bytes.count, variant)
            }
            return capacity - 1
        }
    }

    private static func decode(_ text: String, variant: Int32) -> [UInt8]? {
        // libsodium 1.0.18 takes every byte outside ASCII for the alphabet's last digit.
        guard text.utf8.allSatisfy({ $0 < 0x80 }) else { return nil }
        Sodium.prepare()
        let capacity = text.utf8.count * 3 / 4
        var bytes = [UInt8](repeating: 0, count: capacity)
        var count = 0
        guard sodium_base642bin(&bytes, capacity, text, text.utf8.count, nil, &count, nil, variant) == 0 else {
            return nil
        }
        bytes.removeLast(capacity - count)
        return bytes
    }
}
