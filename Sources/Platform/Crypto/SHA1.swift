import COpenSSL

/// Broken as a secure hash. It is here for protocols that prescribe it.
package enum SHA1 {
    /// Returns 20 bytes.
    package static func hash(_ message: [UInt8]) -> [UInt8] {
        [UInt8](unsafeUninitializedCapacity: Int(SHA_DIGEST_LENGTH)) { digest, count in
            let status = EVP_Digest(message, message.count, digest.baseAddress, nil, EVP_sha1(), nil)
            precondition(status == 1, "OpenSSL could not compute SHA-1")
            count = Int(SHA_DIGEST_LENGTH)
        }
    }
}
