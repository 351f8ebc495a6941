import COpenSSL

package enum SHA256 {
    // Fetched once, because `EVP_sha256()` makes OpenSSL 3 look the algorithm up under a lock on every use.
    // A fetched algorithm is immutable, so threads may share it.
    nonisolated(unsafe) private static let algorithm = EVP_MD_fetch(nil, "SHA2-256", nil)

    /// Returns 32 bytes.
    package static func hash(_ message: [UInt8]) -> [UInt8] {
        [UInt8](unsafeUninitializedCapacity: Int(SHA256_DIGEST_LENGTH)) { digest, count in
            let status = EVP_Digest(message, message.count, digest.baseAddress, nil, algorithm, nil)
            precondition(status == 1, "OpenSSL could not compute SHA-256")
            count = Int(SHA256_DIGEST_LENGTH)
        }
    }
}
