import COpenSSL

/// The RSA key of an X.509 certificate. Who issued it is not checked: the caller must trust where it came from.
package struct SigningCertificate: Sendable {
    package enum Digest: Sendable {
        case sha1, sha256
    }

    private static let bitCounts: ClosedRange<Int32> = 2_048...8_192

    private let key: KeyHandle

    /// Reads the first certificate.
    package init(pem: [UInt8]) throws(CryptoError) {
        let found = pem.withUnsafeBytes { bytes -> KeyHandle? in
            guard !bytes.isEmpty, let source = BIO_new_mem_buf(bytes.baseAddress, Int32(clamping: bytes.count)) else {
                return nil
            }
            defer { BIO_free(source) }
            // Without a callback, OpenSSL asks the terminal for the passphrase of an encrypted block.
            guard let certificate = PEM_read_bio_X509(source, nil, { _, _, _, _ in -1 }, nil) else { return nil }
            defer { X509_free(certificate) }
            return KeyHandle(X509_get_pubkey(certificate))
        }
        guard let found, EVP_PKEY_is_a(found.pointer, "RSA") == 1,
            Self.bitCounts.contains(EVP_PKEY_get_bits(found.pointer))
        else { throw CryptoError("it is not a PEM certificate with an RSA key of 2,048 to 8,192 bits") }
        key = found
    }

    /// PKCS#1 v1.5.
    package func verifies(_ signature: [UInt8], of message: [UInt8], digest: Digest) -> Bool {
        let context = EVP_MD_CTX_new()
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        let algorithm = digest == .sha1 ? EVP_sha1() : EVP_sha256()
        return context != nil && EVP_DigestVerifyInit(context, nil, algorithm, nil, key.pointer) == 1
            && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }
}
