import COpenSSL

/// Why a key could not be read or used. The text holds no part of the key.
package struct CryptoError: Error, Equatable, CustomStringConvertible {
    package let description: String

    /// Empties this thread's error queue, which libcurl reads too.
    init(_ description: String) {
        ERR_clear_error()
        self.description = description
    }
}
