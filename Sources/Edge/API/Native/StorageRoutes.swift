import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// What users keep, and their quotas.
@CoreActor
package struct StorageRoutes {
    private let users: Users
    private let quotas: StorageQuotas

    package init(users: Users, quotas: StorageQuotas) {
        self.users = users
        self.quotas = quotas
    }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/storage", .account(describe)),
            Route("GET", "/api/v1/users/{user}/storage", .account(among: users, describe)),
            Route("PUT", "/api/v1/users/{user}/quota", .operator(setQuota)),
            Route("DELETE", "/api/v1/users/{user}/quota", .operator(resetQuota)),
            Route("GET", "/api/v1/cluster/storage", .operator(listLargest)),
        ]
    }

    private func describe(_ request: Request, _ account: AccountAccess) async throws -> HTTPResponse {
        .json(try await quotas.use(of: account))
    }

    private func setQuota(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable {
            let quotaBytes: Int
        }
        let body: Body = try request.json()
        try await quotas.setQuota(body.quotaBytes, of: request.parameters[0], by: proof, copies: request.copies)
        return .emptyObject
    }

    private func resetQuota(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        try await quotas.setQuota(nil, of: request.parameters[0], by: proof, copies: request.copies)
        return .emptyObject
    }

    private func listLargest(_ request: Request, _ proof: Operator) async -> HTTPResponse {
        .json(["largest": await quotas.largest(for: proof)])
    }
}
