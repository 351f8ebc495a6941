import COpenSSL

/// Owns one OpenSSL key of any algorithm.
final class KeyHandle: Sendable {
    // OpenSSL lets threads share a key that is no longer being changed, and none changes once it is in use.
    nonisolated(unsafe) let pointer: OpaquePointer

    init?(_ pointer: OpaquePointer?) {
        guard let pointer else { return nil }
        self.pointer = pointer
    }

    deinit {
        EVP_PKEY_free(pointer)
    }

    static func privateKey(pem: String) throws(CryptoError) -> KeyHandle {
        let key = pem.withCString { text in
            let source = BIO_new_mem_buf(text, -1)
            defer { BIO_free(source) }
            // Without a callback, OpenSSL asks the terminal for the passphrase of an encrypted key.
            return source.flatMap { KeyHandle(PEM_read_bio_PrivateKey($0, nil, { _, _, _, _ in -1 }, nil)) }
        }
        guard let key else { throw CryptoError("it is not an unencrypted private key in PEM format") }
        ERR_clear_error()
        return key
    }

    /// Signs the SHA-256 of `message`, in the algorithm's default encoding.
    func sign(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        var count = Int(EVP_PKEY_get_size(pointer))
        var signature = [UInt8](repeating: 0, count: count)
        guard context != nil, EVP_DigestSignInit(context, nil, EVP_sha256(), nil, pointer) == 1,
            EVP_DigestSign(context, &signature, &count, message, message.count) == 1
        else { throw CryptoError("OpenSSL could not sign") }
        return Array(signature.prefix(count))
    }
}
