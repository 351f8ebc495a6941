import TocsinAccounts
import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinSettings
import TocsinUnicode

/// Single sign-on for browsers.
///
/// It ends with a token of Tocsin's own in a cookie, which the web app trades for the token itself. So no URL ever has
/// the token, and no link can plant one.
@CoreActor
package struct OIDCRoutes {
    static let root = "/api/v1/oidc"
    /// How long the web app has to pick the token up.
    static let handoverSeconds: Int64 = 120

    private let settings: OIDCSettings
    private let records: Records
    private let users: Users
    private let authenticator: Authenticator
    private let baseURL: BaseURL
    private let flow: CodeFlow?

    package init(
        settings: OIDCSettings, provider: IdentityProvider?, records: Records, users: Users,
        authenticator: Authenticator, client: HTTPClient, baseURL: BaseURL
    ) {
        self.settings = settings
        self.records = records
        self.users = users
        self.authenticator = authenticator
        self.baseURL = baseURL
        flow = provider.map { CodeFlow(provider: $0, settings: settings, client: client) }
    }

    package var routes: [Route] {
        [
            Route("GET", Self.root, .anyone(describe)),
            Route("GET", Self.root + "/login", .anyone(begin)),
            Route("GET", Self.root + "/callback", .anyone(answerProvider)),
            Route("POST", Self.root + "/token", .anyone(handOver)),
        ]
    }

    private func describe(_ request: Request) async throws -> HTTPResponse {
        struct Reply: Encodable {
            let enabled: Bool
            let issuer: String?
            let clientId: String?
            let loginUrl: String?
        }

        return .json(
            Reply(
                enabled: flow != nil, issuer: settings.issuer, clientId: settings.clientIDs.first,
                loginUrl: flow == nil ? nil : baseURL(for: request.http) + Self.root + "/login"))
    }

    private func begin(_ request: Request) async throws -> HTTPResponse {
        guard let flow else { throw Self.notConfigured }
        let attempt = try SignInAttempt(
            redirectURI: baseURL(for: request.http) + Self.root + "/callback",
            destination: request.query("next") ?? SignInAttempt.home, at: records.time)
        return Self.redirect(
            to: try await flow.authorizationURL(for: attempt),
            cookies: [cookies(for: request).attempt.header(attempt.cookie, seconds: SignInAttempt.lifetimeSeconds)])
    }

    /// A person is sent back to the web app with the reason, and not shown JSON. It travels in a cookie, so that no link
    /// can put words on the sign-in page.
    private func answerProvider(_ request: Request) async throws -> HTTPResponse {
        do {
            return try await finish(request)
        } catch let problem as Problem where request.http.headers["Accept"]?.contains("text/html") == true {
            let reason = Base64.encodeURL(Array(problem.detail.cut(toByteCount: 1024).utf8))
            return Self.redirect(
                to: (baseURL.publicURL ?? "") + SignInAttempt.home + "?sso",
                cookies: [cookies(for: request).failure.header(reason, seconds: Self.handoverSeconds)])
        }
    }

    private func finish(_ request: Request) async throws -> HTTPResponse {
        guard let flow else { throw Self.notConfigured }
        let cookies = self.cookies(for: request)
        guard let text = cookies.attempt.value(in: request.http),
            let attempt = SignInAttempt(cookie: text, at: records.time)
        else {
            throw Problem.signInFailed(
                "this browser has no cookie from a visit to \(baseURL(for: request.http))\(Self.root)/login "
                    + "in the last \(SignInAttempt.lifetimeSeconds / 60) minutes")
        }
        let identity = try await flow.identity(from: request.http.query, for: attempt)
        let token = try await authenticator.signIn(as: identity, copies: request.copies)
        return Self.redirect(
            to: (baseURL.publicURL ?? "") + attempt.destination,
            cookies: [cookies.token.header(token, seconds: Self.handoverSeconds), cookies.attempt.removal]
                + (cookies.failure.value(in: request.http) == nil ? [] : [cookies.failure.removal]))
    }

    private func handOver(_ request: Request) async throws -> HTTPResponse {
        struct Reply: Encodable {
            let token: String
            let user: User
        }
        guard flow != nil else { throw Self.notConfigured }
        let (_, cookie, failure) = cookies(for: request)
        if let reason = failure.value(in: request.http).flatMap(Base64.decodeURL) {
            var response = HTTPResponse(
                Problem(status: 400, code: "sign_in_failed", detail: String(decoding: reason, as: UTF8.self)))
            response.headers.append(failure.removal)
            return response
        }
        guard let token = cookie.value(in: request.http),
            case .user(let caller)? = try authenticator.principal(forToken: token)
        else { throw Problem.signInFailed("this browser has not just signed in") }
        var response = HTTPResponse.json(
            Reply(token: token, user: try users.find(caller.user.description).user))
        response.headers += [cookie.removal, Self.uncached]
        return response
    }

    private func cookies(for request: Request) -> (attempt: Cookie, token: Cookie, failure: Cookie) {
        let isSecure = baseURL(for: request.http).hasPrefix("https:")
        return (
            Cookie("tocsin-sign-in", isSecure: isSecure), Cookie("tocsin-token", isSecure: isSecure),
            Cookie("tocsin-failure", isSecure: isSecure)
        )
    }

    private static func redirect(to location: String, cookies: [(String, String)]) -> HTTPResponse {
        HTTPResponse(status: 302, headers: [("Location", location), uncached] + cookies)
    }

    private static let uncached = ("Cache-Control", "no-store")
    private static let notConfigured = Problem(
        status: 404, code: "oidc_not_configured",
        detail: "Single sign-on is off. The operator turns it on with --oidc-issuer and --oidc-client-id.")
}
