import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// The operator's routes for users.
@CoreActor
struct UserRoutes {
    let messaging: Messaging

    var routes: [Route] {
        [
            Route("GET", "/api/v1/users", .operator { try $0.page(of: messaging.users.all, id: \.id) }),
            Route("POST", "/api/v1/users", .operator(create)),
            Route("GET", "/api/v1/users/{user}", .operator { .json(try messaging.users.find($0.parameters[0]).user) }),
            Route("PATCH", "/api/v1/users/{user}", .operator(update)),
            Route("DELETE", "/api/v1/users/{user}", .operator(delete)),
            Route("POST", "/api/v1/users/{user}/tokens", .operator(createToken)),
            Route("GET", "/api/v1/users/{user}/tokens", .operator(listTokens)),
            Route("DELETE", "/api/v1/users/{user}/tokens/{id}", .operator(revokeToken)),
        ]
    }

    private func create(_ request: Request) async throws -> HTTPResponse {
        struct Body: Decodable {
            let name: String
            let password: String?
        }
        let body: Body = try request.json()
        return .json(try await messaging.users.create(name: body.name, password: body.password, copies: request.copies))
    }

    private func update(_ request: Request) async throws -> HTTPResponse {
        struct Body: Decodable {
            let disabled: Bool?
            let password: String?
        }
        let body: Body = try request.json()
        return .json(
            try await messaging.users.update(
                request.parameters[0], disabled: body.disabled, password: body.password, copies: request.copies))
    }

    private func delete(_ request: Request) async throws -> HTTPResponse {
        try await messaging.users.delete(request.parameters[0], copies: request.copies)
        return .emptyObject
    }

    private func createToken(_ request: Request) async throws -> HTTPResponse {
        try await AccountRoutes(messaging: messaging).createToken(
            request, for: try messaging.users.find(request.parameters[0]).id)
    }

    private func listTokens(_ request: Request) async throws -> HTTPResponse {
        try request.page(of: messaging.tokens.all(of: try messaging.users.find(request.parameters[0]).id), id: \.id)
    }

    private func revokeToken(_ request: Request) async throws -> HTTPResponse {
        let user = try messaging.users.find(request.parameters[0]).id
        try await messaging.tokens.revoke(request.parameters[1], of: user, copies: request.copies)
        return .emptyObject
    }
}
