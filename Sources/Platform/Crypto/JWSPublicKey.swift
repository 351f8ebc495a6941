import COpenSSL

/// A public key that checks the signatures of JWTs, by the one algorithm that fits it.
package struct JWSPublicKey: Sendable {
    /// RFC 7518 demands the least. The most bounds the work that a check takes.
    private static let rsaBits: ClosedRange<Int32> = 2_048...8_192
    private static let exponentByteLimit = 8
    private static let coordinateBytes = 32

    /// `RS256` or `ES256`.
    package let algorithm: String
    private let key: KeyHandle

    /// Both numbers are unsigned and big-endian.
    package init(modulus: [UInt8], exponent: [UInt8]) throws(CryptoError) {
        let key = Self.derSequence(of: [modulus, exponent]).withUnsafeBufferPointer { der in
            var start = der.baseAddress
            return KeyHandle(d2i_PublicKey(EVP_PKEY_RSA, nil, &start, der.count))
        }
        let exponent = Array(exponent.drop { $0 == 0 })
        guard let key, Self.rsaBits.contains(EVP_PKEY_get_bits(key.pointer)),
            (1...Self.exponentByteLimit).contains(exponent.count), exponent != [1]
        else { throw CryptoError("it is not an RSA key of 2048 to 8192 bits") }
        self.key = key
        algorithm = "RS256"
    }

    /// A point on the curve P-256. Some providers leave out a coordinate's leading zeros.
    package init(x: [UInt8], y: [UInt8]) throws(CryptoError) {
        let padded = [x, y].flatMap { [UInt8](repeating: 0, count: max(0, Self.coordinateBytes - $0.count)) + $0 }
        key = try P256PublicKey([4] + padded).key
        algorithm = "ES256"
    }

    package func hasSigned(_ message: [UInt8], signature: [UInt8]) -> Bool {
        var signature = signature
        if algorithm == "ES256" {
            let half = Self.coordinateBytes
            guard signature.count == 2 * half else { return false }
            signature = Self.derSequence(of: [Array(signature[..<half]), Array(signature[half...])])
        }
        let context = EVP_MD_CTX_new()
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        return context != nil && EVP_DigestVerifyInit(context, nil, EVP_sha256(), nil, key.pointer) == 1
            && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }

    /// The form in which OpenSSL reads both an RSA key and an ECDSA signature.
    private static func derSequence(of integers: [[UInt8]]) -> [UInt8] {
        func element(tag: UInt8, _ content: [UInt8]) -> [UInt8] {
            guard content.count >= 0x80 else { return [tag, UInt8(content.count)] + content }
            let length = withUnsafeBytes(of: content.count.bigEndian) { Array($0.drop { $0 == 0 }) }
            return [tag, 0x80 | UInt8(length.count)] + length + content
        }
        let elements = integers.flatMap { integer -> [UInt8] in
            let digits = Array(integer.drop { $0 == 0 })
            return element(tag: 0x02, (digits.first ?? 0x80) >= 0x80 ? [0] + digits : digits)
        }
        return element(tag: 0x30, elements)
    }
}
