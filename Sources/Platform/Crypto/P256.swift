import COpenSSL

/// A private key on the curve P-256, for signatures or for key agreement.
package struct P256PrivateKey: Sendable {
    private static let numberBytes = 32
    /// What surrounds the bare number in the DER form of RFC 5915.
    private static let derPrefix: [UInt8] = [0x30, 0x31, 0x02, 0x01, 0x01, 0x04, 0x20]
    private static let derSuffix: [UInt8] = [0xA0, 0x0A, 0x06, 0x08, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07]

    fileprivate let key: KeyHandle

    /// Makes a new key.
    package init() {
        guard let key = KeyHandle(COpenSSL_generate_P256()) else { preconditionFailure("OpenSSL could not make a key") }
        self.key = key
    }

    /// Reads PKCS#8 or SEC 1.
    package init(pem: String) throws(CryptoError) {
        try self.init(checking: try .privateKey(pem: pem))
    }

    /// Reads what `rawBytes` gave.
    package init(rawBytes: [UInt8]) throws(CryptoError) {
        guard rawBytes.count == Self.numberBytes else { throw CryptoError("it does not have 32 bytes") }
        let key = (Self.derPrefix + rawBytes + Self.derSuffix).withUnsafeBufferPointer { der in
            var start = der.baseAddress
            return KeyHandle(d2i_PrivateKey(EVP_PKEY_EC, nil, &start, der.count))
        }
        try self.init(checking: key)
    }

    private init(checking key: KeyHandle?) throws(CryptoError) {
        let context = key.flatMap { EVP_PKEY_CTX_new($0.pointer, nil) }
        defer { EVP_PKEY_CTX_free(context) }
        var curve = [CChar](repeating: 0, count: 64)
        guard let key, context != nil, EVP_PKEY_get_group_name(key.pointer, &curve, curve.count, nil) == 1,
            OBJ_txt2nid(curve) == NID_X9_62_prime256v1, EVP_PKEY_check(context) == 1
        else { throw CryptoError("it is not a key on the curve P-256") }
        ERR_clear_error()
        self.key = key
    }

    /// The secret number, in 32 bytes.
    package var rawBytes: [UInt8] { number("priv") }

    /// The uncompressed point, in 65 bytes.
    package var publicKey: [UInt8] { [4] + number("qx") + number("qy") }

    /// ECDSA with SHA-256. Returns r and s, in 32 bytes each, as a JWT has them.
    package func signES256(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        let signature = try key.sign(message).withUnsafeBufferPointer { der in
            var start = der.baseAddress
            return d2i_ECDSA_SIG(nil, &start, der.count)
        }
        guard let signature else { throw CryptoError("OpenSSL could not read its own signature") }
        defer { ECDSA_SIG_free(signature) }
        return Self.bytes(of: ECDSA_SIG_get0_r(signature)) + Self.bytes(of: ECDSA_SIG_get0_s(signature))
    }

    /// The 32 bytes of ECDH.
    package func sharedSecret(with peer: P256PublicKey) throws(CryptoError) -> [UInt8] {
        let context = EVP_PKEY_CTX_new(key.pointer, nil)
        defer { EVP_PKEY_CTX_free(context) }
        var count = Self.numberBytes
        var secret = [UInt8](repeating: 0, count: count)
        // The peer's point is known to be on the curve, which is all that a curve of prime order needs.
        guard context != nil, EVP_PKEY_derive_init(context) == 1,
            EVP_PKEY_derive_set_peer_ex(context, peer.key.pointer, 0) == 1,
            EVP_PKEY_derive(context, &secret, &count) == 1
        else { throw CryptoError("OpenSSL could not agree on a key") }
        return secret
    }

    private func number(_ name: String) -> [UInt8] {
        var number: OpaquePointer?
        defer { BN_clear_free(number) }
        let status = EVP_PKEY_get_bn_param(key.pointer, name, &number)
        precondition(status == 1, "OpenSSL could not read a checked key")
        return Self.bytes(of: number)
    }

    private static func bytes(of number: OpaquePointer?) -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: numberBytes)
        BN_bn2binpad(number, &bytes, Int32(numberBytes))
        return bytes
    }
}

/// A point that is known to lie on the curve P-256.
package struct P256PublicKey: Sendable {
    /// Lends its curve, which is far quicker than having OpenSSL decode one for each point.
    private static let template = P256PrivateKey()

    /// The uncompressed point, in 65 bytes.
    package let bytes: [UInt8]
    let key: KeyHandle

    package init(_ bytes: [UInt8]) throws(CryptoError) {
        guard bytes.count == 65, bytes[0] == 4, let key = KeyHandle(EVP_PKEY_new()),
            EVP_PKEY_copy_parameters(key.pointer, Self.template.key.pointer) == 1,
            EVP_PKEY_set1_encoded_public_key(key.pointer, bytes, bytes.count) == 1
        else { throw CryptoError("it is not an uncompressed point on the curve P-256") }
        self.bytes = bytes
        self.key = key
    }
}
