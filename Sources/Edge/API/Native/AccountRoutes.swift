import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// A user's own sign-ins and tokens.
@CoreActor
struct AccountRoutes {
    let messaging: Messaging

    var routes: [Route] {
        [
            Route("GET", "/api/v1/me", .user(.signedIn, describe)),
            Route("POST", "/api/v1/login", .anyone(signIn)),
            Route("POST", "/api/v1/logout", .user(.signedIn, signOut)),
            Route(
                "GET", "/api/v1/tokens",
                .user(.account) { try $0.page(of: messaging.tokens.all(of: $1.user), id: \.id) }),
            Route(
                "POST", "/api/v1/tokens",
                .user(.account) { try await createToken($0, for: $1.user, maker: $1.credential) }),
            Route("DELETE", "/api/v1/tokens/{id}", .user(.account, revokeToken)),
        ]
    }

    func createToken(_ request: Request, for user: UserID, maker: Credential? = nil) async throws -> HTTPResponse {
        struct Body: Decodable {
            let label: String?
            let scope: TokenScope?
            let topics: [String]?
            let expiresInSeconds: Int64?
        }
        let body: Body = try request.json()
        return .json(
            try await messaging.tokens.create(
                for: user, label: body.label ?? "", scope: body.scope ?? .full, topics: body.topics,
                lifetimeSeconds: body.expiresInSeconds, maker: maker, copies: request.copies))
    }

    /// The user, and what the credential allows.
    private func describe(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Reply: Encodable {
            let id: String
            let name: String
            let disabled: Bool
            let issuer: String?
            let email: String?
            let scope: TokenScope
            let topics: [String]?
            let expiresAt: Timestamp?
        }
        let user = try messaging.users.find(caller.user.description).user
        let expiry = messaging.tokens.expiry(of: caller.credential, user: caller.user)
        return .json(
            Reply(
                id: user.id, name: user.name, disabled: user.disabled, issuer: user.issuer, email: user.email,
                scope: caller.scope, topics: caller.topics?.map(\.description).sorted(),
                expiresAt: expiry.map(Timestamp.init(milliseconds:))))
    }

    private func signIn(_ request: Request) async throws -> HTTPResponse {
        struct Body: Decodable {
            let name: String
            let password: String
        }
        struct Reply: Encodable {
            let token: String
            let user: User
        }
        let body: Body = try request.json()
        let (token, user) = try await messaging.authenticator.signIn(
            name: body.name, password: body.password, from: request.http.remoteHost, copies: request.copies)
        return .json(Reply(token: token, user: user))
    }

    private func signOut(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await messaging.tokens.signOut(caller, copies: request.copies)
        return .emptyObject
    }

    private func revokeToken(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await messaging.tokens.revoke(request.parameters[0], of: caller.user, copies: request.copies)
        return .emptyObject
    }
}
