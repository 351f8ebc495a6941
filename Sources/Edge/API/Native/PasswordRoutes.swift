import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords

/// Passwords that their users choose. A link's secret travels only in bodies, which no proxy logs.
@CoreActor
package struct PasswordRoutes {
    private let passwords: Passwords
    private let baseURL: BaseURL

    package init(passwords: Passwords, baseURL: BaseURL) {
        self.passwords = passwords
        self.baseURL = baseURL
    }

    package var routes: [Route] {
        [
            Route("PUT", "/api/v1/me/password", .user(.account, change)),
            Route("POST", "/api/v1/invitations", .operator(invite)),
            Route("POST", "/api/v1/users/{user}/password-link", .operator(makeLink)),
            Route("DELETE", "/api/v1/users/{user}/password-link", .operator(revokeLink)),
            Route("POST", "/api/v1/welcome", .anyone(describeLink)),
            Route("PUT", "/api/v1/welcome", .anyone(useLink)),
        ]
    }

    private func change(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable {
            let current: String
            let password: String
            let keepSignIns: Bool?
        }
        let body: Body = try request.json()
        return .json(
            try await passwords.change(
                from: body.current, to: body.password, keepsSignIns: body.keepSignIns ?? false, by: caller,
                at: request.http.remoteHost, copies: request.copies))
    }

    private func invite(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable {
            let name: String
            let expiresInSeconds: Int64?
        }
        let body: Body = try request.json()
        return .json(
            try await passwords.invite(
                body.name, lifetimeSeconds: body.expiresInSeconds, baseURL: baseURL(for: request.http), by: proof,
                copies: request.copies))
    }

    private func makeLink(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable { let expiresInSeconds: Int64? }
        let body: Body = try request.json()
        return .json(
            try await passwords.makeLink(
                for: request.parameters[0], lifetimeSeconds: body.expiresInSeconds, baseURL: baseURL(for: request.http),
                by: proof, copies: request.copies))
    }

    private func revokeLink(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        try await passwords.revokeLink(of: request.parameters[0], by: proof, copies: request.copies)
        return .emptyObject
    }

    private func describeLink(_ request: Request) async throws -> HTTPResponse {
        struct Body: Decodable { let secret: String }
        return .json(try await passwords.link(withSecret: try request.json(as: Body.self).secret))
    }

    private func useLink(_ request: Request) async throws -> HTTPResponse {
        struct Body: Decodable {
            let secret: String
            let password: String
        }
        let body: Body = try request.json()
        return .json(try await passwords.set(body.password, withSecret: body.secret, copies: request.copies))
    }
}
