import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// The calls that only tests make. Each throws the `Problem` of a reply that is not a success.
extension APIClient {
    private struct SignIn: Decodable {
        var token: String
    }

    private struct TokenRequest: Encodable {
        var label = "drill"
        var scope: TokenScope
        var topics: [String]?
    }

    func createToken(scope: TokenScope, topics: [String]? = nil) async throws -> Token {
        try await send("POST", "/api/v1/tokens", json: TokenRequest(scope: scope, topics: topics)).decoded()
    }

    /// Returns the new token's secret.
    func logIn(_ name: String, password: String) async throws -> String {
        try await send("POST", "/api/v1/login", json: ["name": name, "password": password])
            .decoded(as: SignIn.self).token
    }

    func topics() async throws -> [Topic] {
        try await allItems(at: "/api/v1/topics")
    }

    func syncPage(cursor: String? = nil, limit: Int? = nil) async throws -> SyncPage {
        try await send("GET", "/api/v1/sync" + Self.query(["cursor": cursor, "limit": limit?.description])).decoded()
    }

    /// Returns every page from `cursor` on, joined into one.
    func sync(cursor: String? = nil) async throws -> SyncPage {
        var whole = try await syncPage(cursor: cursor, limit: Self.largestPage)
        while whole.more {
            var page = try await syncPage(cursor: whole.cursor, limit: Self.largestPage)
            if !page.reset { page.changes = whole.changes + page.changes }
            page.reset = page.reset || whole.reset
            page.gap = page.gap || whole.gap
            whole = page
        }
        return whole
    }
}
