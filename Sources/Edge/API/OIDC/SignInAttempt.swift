import TocsinCrypto
import TocsinModel
import TocsinReplication

/// A browser's trip to the provider and back. It lives in a cookie alone, so that any node can finish it.
///
/// The state, the nonce and the PKCE verifier all derive from the whole of it. None gives away another, and none fits
/// a cookie that has been altered.
struct SignInAttempt: Codable {
    static let lifetimeSeconds: Int64 = 600
    static let home = "/app/"
    static let destinationByteLimit = 1024

    let redirectURI: String
    /// The path in the web app at which the browser ends.
    let destination: String
    private let startedAt: UnixMilliseconds
    private let secret: String

    init(redirectURI: String, destination: String, at now: UnixMilliseconds) throws(Problem) {
        guard Self.isInApp(destination) else {
            throw Problem(
                status: 400, code: "invalid_parameter",
                detail: "\"next\" must be a percent-encoded path under \(Self.home), of at most "
                    + "\(Self.destinationByteLimit) bytes.")
        }
        self.redirectURI = redirectURI
        self.destination = destination
        startedAt = now
        secret = Base64.encodeURL(SecureRandom.bytes(32))
    }

    /// Nil for one that is damaged or too old.
    init?(cookie: String, at now: UnixMilliseconds) {
        guard let bytes = Base64.decodeURL(cookie), let attempt = try? JSON.decode(Self.self, from: bytes),
            attempt.startedAt > now - Self.lifetimeSeconds * 1000, Self.isInApp(attempt.destination)
        else { return nil }
        self = attempt
    }

    var cookie: String { Base64.encodeURL(JSON.encode(self)) }
    var state: String { derived("state") }
    var nonce: String { derived("nonce") }
    var verifier: String { derived("verifier") }
    var challenge: String { Base64.encodeURL(SHA256.hash(Array(verifier.utf8))) }

    private func derived(_ purpose: String) -> String {
        Base64.encodeURL(HMAC.sha256(Array(purpose.utf8), key: JSON.encode(self)))
    }

    private static func isInApp(_ path: String) -> Bool {
        let segments = path.lowercased().prefix { $0 != "?" && $0 != "#" }.split(separator: "/")
        return path.hasPrefix(home) && path.utf8.count <= destinationByteLimit
            && path.utf8.allSatisfy { (0x21...0x7E).contains($0) && $0 != UInt8(ascii: "\\") }
            && !segments.contains { ["..", ".%2e", "%2e.", "%2e%2e"].contains($0) }
    }
}
