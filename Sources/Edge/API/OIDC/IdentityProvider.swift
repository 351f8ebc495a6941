import TocsinAccounts
import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinSettings

/// Tells which JWTs are the configured provider's word.
@CoreActor
package final class IdentityProvider {
    /// Tokens whose checks are remembered. The memory is emptied when it is full, and when the keys change.
    static let cacheLimit = 20_000

    let discovery: Discovery

    private let settings: OIDCSettings
    private let records: Records
    /// By the hash of the token.
    private var verified: [[UInt8]: Identity] = [:]
    private var verifiedKeysVersion = 0

    /// Nil when no provider is configured.
    package init?(settings: OIDCSettings, records: Records, client: HTTPClient, logger: Logger) {
        guard let issuer = settings.issuer else { return nil }
        self.settings = settings
        self.records = records
        discovery = Discovery(issuer: issuer, client: client, logger: logger)
    }

    /// The identity may have expired, which `Authenticator` tells.
    func identity(inBearerToken text: String) async throws(Problem) -> Identity {
        let hash = SHA256.hash(Array(text.utf8))
        if verifiedKeysVersion == discovery.keysVersion, let identity = verified[hash] { return identity }
        let identity = try await verify(text).identity(given: settings)
        if verified.count >= Self.cacheLimit || verifiedKeysVersion != discovery.keysVersion {
            verified = [:]
            verifiedKeysVersion = discovery.keysVersion
        }
        verified[hash] = identity
        return identity
    }

    /// The claims come first, so that another issuer's tokens cause no fetch.
    func verify(_ text: String) async throws(Problem) -> JWT {
        let token = try JWT(text)
        try token.claims.check(against: settings, at: records.time)
        if discovery.keys?.verifies(token) == true { return token }
        // Also when the key's id is known: some providers give a new key the old one's, or none.
        await discovery.refreshOnDemand()
        guard let key = discovery.keys?.key(for: token) else {
            if let failure = discovery.failure { throw .providerUnavailable(failure) }
            throw .badJWT("its \"kid\" and \"alg\" fit no one key of the provider's")
        }
        guard key.hasSigned(token.signedBytes, signature: token.signature) else {
            throw .badJWT("its signature is wrong")
        }
        return token
    }
}
