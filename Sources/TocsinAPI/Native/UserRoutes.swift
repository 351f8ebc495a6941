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
}
