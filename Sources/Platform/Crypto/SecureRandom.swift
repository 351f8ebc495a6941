import CSodium

package enum SecureRandom {
    /// Bytes from the kernel's generator, fit for keys and tokens.
    package static func bytes(_ count: Int) -> [UInt8] {
        Sodium.prepare()
        var bytes = [UInt8](repeating: 0, count: count)
        randombytes_buf(&bytes, count)
        return bytes
    }
}
