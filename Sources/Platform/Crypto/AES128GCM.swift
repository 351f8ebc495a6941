import COpenSSL

package enum AES128GCM {
    package static let keyBytes = 16
    package static let nonceBytes = 12
    package static let tagBytes = 16

    /// Returns the ciphertext followed by its tag. A key must never be used twice with one nonce.
    package static func seal(_ plaintext: [UInt8], key: [UInt8], nonce: [UInt8]) throws(CryptoError) -> [UInt8] {
        precondition(key.count == keyBytes && nonce.count == nonceBytes)
        let context = EVP_CIPHER_CTX_new()
        defer { EVP_CIPHER_CTX_free(context) }
        var ciphertext = [UInt8](repeating: 0, count: plaintext.count)
        var tag = [UInt8](repeating: 0, count: tagBytes)
        var count: Int32 = 0
        guard context != nil, let length = Int32(exactly: plaintext.count),
            EVP_EncryptInit_ex(context, EVP_aes_128_gcm(), nil, key, nonce) == 1,
            EVP_EncryptUpdate(context, &ciphertext, &count, plaintext, length) == 1,
            // GCM holds nothing back, so this writes no byte.
            EVP_EncryptFinal_ex(context, &tag, &count) == 1,
            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, Int32(tagBytes), &tag) == 1
        else { throw CryptoError("OpenSSL could not encrypt") }
        return ciphertext + tag
    }
}
