import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinMonitoring
import TocsinRecords

/// The operator's routes for users.
@CoreActor
package struct UserRoutes {
    private let users: Users
    private let offboarding: Offboarding

    package init(users: Users, offboarding: Offboarding) {
        self.offboarding = offboarding
        self.users = users
    }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/users", .operator(list)),
            Route("POST", "/api/v1/users", .operator(create)),
            Route(
                "GET", "/api/v1/users/{user}",
                .operator { request, _ in .json(try users.find(request.parameters[0]).user) }),
            Route("PATCH", "/api/v1/users/{user}", .operator(update)),
            Route("DELETE", "/api/v1/users/{user}", .operator(delete)),
        ]
    }

    private func list(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        let after = try request.query("page", expecting: "the \"next\" of an earlier reply") { UserID($0) }
        let some = try users.all(after: after, limit: try request.pageSize() + 1, for: proof)
        return try request.page(of: some, id: \.id)
    }

    private func create(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable {
            let name: String
            let password: String?
        }
        let body: Body = try request.json()
        return .json(
            try await users.create(name: body.name, password: body.password, by: proof, copies: request.copies))
    }

    private func update(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable {
            let disabled: Bool?
            let password: String?
        }
        let body: Body = try request.json()
        let (id, earlier) = try users.find(request.parameters[0])
        var user = try await users.update(
            id.description, disabled: body.disabled, password: body.password, by: proof, copies: request.copies)
        if body.disabled == true {
            user.stopped = await offboarding.review(id, tellsMembers: !earlier.disabled, by: proof)
        }
        return .json(user)
    }

    private func delete(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        try await offboarding.delete(
            request.parameters[0], isForced: try request.isForced(), by: proof, copies: request.copies)
        return .emptyObject
    }
}
