import TocsinDelivery
import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Keeps the one access token that all sends to FCM share.
@CoreActor
final class AccessTokens {
    /// Why there is no token, as the answer for the sends that needed one.
    struct Failure: Error {
        let answer: ProviderAnswer
    }

    private struct Grant: Decodable {
        enum CodingKeys: String, CodingKey {
            case token = "access_token"
            case seconds = "expires_in"
        }

        let token: String
        let seconds: UInt32
    }

    static let fetchTimeout = Duration.seconds(10)
    static let renewalLead = Duration.seconds(300)
    /// How long a failure that is no refusal stands before Google is asked again.
    static let outagePause = Duration.seconds(1)

    private let account: ServiceAccount
    private let client: HTTPClient
    private let time: () -> Int64
    private var held: (token: String, renewal: Duration, expiry: Duration)?
    private var failed: (failure: Failure, until: Duration)?
    private var fetch: Task<Result<String, Failure>, Never>?

    init(account: ServiceAccount, client: HTTPClient, time: @escaping () -> Int64) {
        self.account = account
        self.client = client
        self.time = time
    }

    /// Waits only when no token is valid. One that is near its end is used while the next is fetched.
    func current() async throws(Failure) -> String {
        let uptime = SystemClock.monotonic
        let failure = failed.flatMap { uptime < $0.until ? $0.failure : nil }
        if let held, uptime < held.expiry {
            if uptime >= held.renewal, failure == nil { startFetch() }
            return held.token
        }
        if let failure { throw failure }
        return try await startFetch().value.get()
    }

    /// Does nothing if the token has been replaced already, so that many refusals of it cause one fetch.
    func discard(_ token: String) {
        if held?.token == token { held = nil }
    }

    @discardableResult
    private func startFetch() -> Task<Result<String, Failure>, Never> {
        let task = fetch ?? Task { await renew() }
        fetch = task
        return task
    }

    private func renew() async -> Result<String, Failure> {
        defer { fetch = nil }
        let start = SystemClock.monotonic
        do {
            let grant = try await exchange()
            let life = Duration.seconds(grant.seconds)
            held = (grant.token, start + life - min(Self.renewalLead, life / 2), start + life)
            return .success(grant.token)
        } catch {
            let pause = error.answer.verdict == .misconfigured ? RefusalPause.length : Self.outagePause
            failed = (error, SystemClock.monotonic + pause)
            return .failure(error)
        }
    }

    private func exchange() async throws(Failure) -> Grant {
        let response: OutgoingResponse
        do {
            let form =
                "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion="
                + (try account.assertion(at: time()))
            response = try await client.send(
                OutgoingRequest(
                    method: "POST", url: account.tokenURL,
                    headers: [("Content-Type", "application/x-www-form-urlencoded")], body: Array(form.utf8),
                    timeout: Self.fetchTimeout))
        } catch {
            throw Failure(answer: ProviderAnswer(.unreachable, "Google gave no access token: \(error)"))
        }
        guard response.status == 200, let grant = try? JSON.decode(Grant.self, from: response.body) else {
            throw Failure(answer: FCMReaction.answer(toFailedExchange: response, now: time()))
        }
        return grant
    }
}
