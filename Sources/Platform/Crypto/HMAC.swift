import CSodium

package enum HMAC {
    /// Returns 32 bytes. The key may have any length.
    package static func sha256(_ message: [UInt8], key: [UInt8]) -> [UInt8] {
        // libsodium keeps its state on the stack, where OpenSSL 3 would allocate several contexts for each call.
        Sodium.prepare()
        var state = crypto_auth_hmacsha256_state()
        var code = [UInt8](repeating: 0, count: Int(crypto_auth_hmacsha256_BYTES))
        crypto_auth_hmacsha256_init(&state, key, key.count)
        crypto_auth_hmacsha256_update(&state, message, UInt64(message.count))
        crypto_auth_hmacsha256_final(&state, &code)
        return code
    }
}
