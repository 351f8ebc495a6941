import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinText
import TocsinUnicode

/// Keeps what a provider publishes: its endpoints and its keys. The last good copy stays while it is down.
@CoreActor
final class Discovery {
    static let requestTimeout = Duration.seconds(5)
    static let documentByteLimit = 512 << 10
    static let refreshInterval = Duration.seconds(600)
    static let retryInterval = Duration.seconds(30)
    /// Fetches that requests can cause: this many at once, and then one for each interval.
    static let demandBurst = 3
    static let demandInterval = Duration.seconds(5)

    struct Configuration: Decodable {
        enum CodingKeys: String, CodingKey {
            case issuer
            case keysURL = "jwks_uri"
            case authorizationURL = "authorization_endpoint"
            case tokenURL = "token_endpoint"
            case clientAuthentications = "token_endpoint_auth_methods_supported"
        }

        let issuer: String
        let keysURL: String
        /// An issuer of machines' tokens has no use for this or the next.
        let authorizationURL: String?
        let tokenURL: String?
        let clientAuthentications: [String]?
    }

    private struct Failure: Error {
        let cause: String
    }

    private(set) var configuration: Configuration?
    private(set) var keys: KeySet?
    /// Counts the changes to `keys`.
    private(set) var keysVersion = 0
    /// Why the latest fetch failed, if it did.
    private(set) var failure: String?

    private let issuer: String
    private let client: HTTPClient
    private let logger: Logger
    private var fetch: Task<Void, Never>?
    /// When the whole burst will be allowed again.
    private var restedAt = Duration.zero

    /// Starts fetching, and does not wait for it.
    init(issuer: String, client: HTTPClient, logger: Logger) {
        self.issuer = issuer
        self.client = client
        self.logger = logger
        if ParsedURL(issuer)?.scheme == "http" {
            logger.warning("--oidc-issuer is plain HTTP, so whoever can alter that traffic can sign in as its users")
        }
        Task {
            while true {
                await refresh()
                await CoreActor.loop.sleep(for: failure == nil ? Self.refreshInterval : Self.retryInterval)
            }
        }
    }

    /// For a request that the present copy cannot serve. Does nothing if there have been too many.
    func refreshOnDemand() async {
        if fetch == nil {
            let now = SystemClock.monotonic
            guard restedAt - now <= Self.demandInterval * (Self.demandBurst - 1) else { return }
            restedAt = max(restedAt, now) + Self.demandInterval
        }
        await refresh()
    }

    private func refresh() async {
        let task = fetch ?? Task { await fetchDocuments() }
        fetch = task
        await task.value
    }

    private func fetchDocuments() async {
        defer { fetch = nil }
        do throws(Failure) {
            let base = issuer.hasSuffix("/") ? String(issuer.dropLast()) : issuer
            let found: Configuration = try await get(base + "/.well-known/openid-configuration", "discovery document")
            try check(found)
            configuration = found
            let fresh: KeySet = try await get(found.keysURL, "key set")
            if fresh != keys { (keys, keysVersion) = (fresh, keysVersion + 1) }
            guard !fresh.isEmpty else { throw Failure(cause: "it has no key for RS256 or ES256") }
            if failure != nil { logger.info("The sign-in provider answers again") }
            failure = nil
        } catch {
            if failure == nil { logger.warning("The sign-in provider gives no keys", ["cause": error.cause]) }
            failure = error.cause
        }
    }

    private func check(_ found: Configuration) throws(Failure) {
        guard found.issuer == issuer else {
            throw Failure(cause: "it calls itself \"\(found.issuer.cut(toByteCount: 200))\", so --oidc-issuer must too")
        }
        for case let url? in [found.keysURL, found.authorizationURL, found.tokenURL] {
            guard let scheme = ParsedURL(url)?.scheme, scheme == "https" || scheme == ParsedURL(issuer)?.scheme else {
                throw Failure(cause: "its discovery document names an endpoint that is not HTTPS")
            }
        }
    }

    private func get<Document: Decodable>(_ url: String, _ name: String) async throws(Failure) -> Document {
        let response: OutgoingResponse
        do {
            response = try await client.send(
                OutgoingRequest(
                    method: "GET", url: url, headers: [("Accept", "application/json")], timeout: Self.requestTimeout,
                    responseByteLimit: Self.documentByteLimit))
        } catch {
            throw Failure(cause: error.description)
        }
        guard response.status == 200 else { throw Failure(cause: "it answered \(response.status) for its \(name)") }
        guard let document = try? JSON.decode(Document.self, from: DecodedText(response.body).utf8) else {
            throw Failure(cause: "its \(name) is not the JSON that OpenID Connect describes")
        }
        return document
    }
}

extension Problem {
    static func providerUnavailable(_ cause: String) -> Problem {
        Problem(
            status: 503, code: "provider_unavailable",
            detail: "The sign-in provider cannot be used: \(cause). Try again, or use one of Tocsin's own tokens.")
    }
}
