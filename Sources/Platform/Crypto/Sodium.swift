import CSodium

enum Sodium {
    private static let isReady = sodium_init() >= 0

    /// Must come before any other call to libsodium. Safe to repeat, from any thread.
    static func prepare() {
        precondition(isReady, "libsodium could not be initialized")
    }
}
