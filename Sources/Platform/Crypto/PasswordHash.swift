import CSodium

/// Argon2id at OWASP's minimum cost. Each call takes 19 MiB and blocks for tens of milliseconds, so keep it off an
/// event loop.
package enum PasswordHash {
    package struct OutOfMemory: Error, CustomStringConvertible {
        package let description = "there is not enough memory to run Argon2id"
    }

    private static let passCount: UInt64 = 2
    private static let memoryBytes = 19 << 20

    /// The result holds its own random salt and its cost, in the PHC string format.
    package static func make(_ password: String) throws -> String {
        Sodium.prepare()
        var hash = [CChar](repeating: 0, count: Int(crypto_pwhash_argon2id_STRBYTES))
        guard crypto_pwhash_argon2id_str(&hash, password, UInt64(password.utf8.count), passCount, memoryBytes) == 0
        else { throw OutOfMemory() }
        return String(decoding: hash.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
    }

    /// False for a malformed hash too.
    package static func verify(_ password: String, against hash: String) -> Bool {
        Sodium.prepare()
        return crypto_pwhash_argon2id_str_verify(hash, password, UInt64(password.utf8.count)) == 0
    }

    /// Returns 32 bytes, the same for the same secret and salt.
    static func deriveKey(from secret: String, salt: [UInt8]) throws -> [UInt8] {
        precondition(salt.count == crypto_pwhash_argon2id_SALTBYTES)
        Sodium.prepare()
        var key = [UInt8](repeating: 0, count: 32)
        // These costs are part of the peer protocol: nodes that differ in them derive different keys.
        let status = crypto_pwhash_argon2id(
            &key, UInt64(key.count), secret, UInt64(secret.utf8.count), salt, 2, 19 << 20,
            crypto_pwhash_argon2id_ALG_ARGON2ID13)
        guard status == 0 else { throw OutOfMemory() }
        return key
    }
}
