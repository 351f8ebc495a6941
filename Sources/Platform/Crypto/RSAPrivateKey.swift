import COpenSSL

package struct RSAPrivateKey: Sendable {
    /// RFC 7518 demands this much for RS256.
    private static let minimumBits: Int32 = 2_048

    private let key: KeyHandle

    /// Reads PKCS#8 or PKCS#1.
    package init(pem: String) throws(CryptoError) {
        key = try .privateKey(pem: pem)
        guard EVP_PKEY_is_a(key.pointer, "RSA") == 1, EVP_PKEY_get_bits(key.pointer) >= Self.minimumBits else {
            throw CryptoError("it is not an RSA key of at least \(Self.minimumBits) bits")
        }
    }

    /// PKCS#1 v1.5 with SHA-256.
    package func signRS256(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        try key.sign(message)
    }
}
