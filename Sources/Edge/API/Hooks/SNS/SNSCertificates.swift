import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Fetches and remembers the certificates that SNS signs with. TLS to the server that holds one is what vouches for it.
@CoreActor
final class SNSCertificates {
    /// Beyond this many, the one fetched first is forgotten. A region uses one at a time.
    static let cacheLimit = 32
    /// Fetches under way. A message that needs another is answered 503.
    static let fetchLimit = 16
    /// SNS waits 15 s for an answer, and a confirmation takes two requests.
    static let timeout = Duration.seconds(6)

    private let client: HTTPClient
    private var cache: [(url: String, certificate: SigningCertificate)] = []
    private var fetches: [String: Task<Result<SigningCertificate, Problem>, Never>] = [:]

    init(client: HTTPClient) { self.client = client }

    /// The URL must have passed `SNSOrigin`. Messages that need it at once share a fetch, and no failure is remembered.
    func certificate(at url: String) async throws(Problem) -> SigningCertificate {
        if let known = cache.first(where: { $0.url == url }) { return known.certificate }
        if let running = fetches[url] { return try await running.value.get() }
        guard fetches.count < Self.fetchLimit else { throw .snsUnreachable("too many certificates are being fetched") }
        let task = Task {
            defer { fetches[url] = nil }
            return await fetch(url)
        }
        fetches[url] = task
        return try await task.value.get()
    }

    private func fetch(_ url: String) async -> Result<SigningCertificate, Problem> {
        let reply: OutgoingResponse
        do {
            reply = try await client.send(OutgoingRequest(method: "GET", url: url, timeout: Self.timeout))
        } catch {
            return .failure(.snsUnreachable(error.description))
        }
        guard reply.status < 500, reply.status != 429 else {
            return .failure(.snsUnreachable("the request for the certificate was answered \(reply.status)"))
        }
        guard reply.status == 200, let certificate = try? SigningCertificate(pem: reply.body) else {
            return .failure(.snsRefusal("certificate", "There is no RSA certificate at \"SigningCertURL\"."))
        }
        cache = cache.suffix(Self.cacheLimit - 1) + [(url, certificate)]
        return .success(certificate)
    }
}
