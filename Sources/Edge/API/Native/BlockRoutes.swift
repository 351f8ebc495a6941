import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinTopics

/// The people from whom a user takes no topics.
@CoreActor
package struct BlockRoutes {
    private let sharing: Sharing

    package init(sharing: Sharing) { self.sharing = sharing }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/blocks", .account(list)),
            Route("PUT", "/api/v1/blocks/{user}", .account(block)),
            Route("DELETE", "/api/v1/blocks/{user}", .account(lift)),
        ]
    }

    private func list(_ request: Request, _ account: AccountAccess) async throws -> HTTPResponse {
        try request.page(of: sharing.blocks.all(of: account), id: \.id)
    }

    private func block(_ request: Request, _ account: AccountAccess) async throws -> HTTPResponse {
        .json(try await sharing.block(request.parameters[0], for: account, copies: request.copies))
    }

    private func lift(_ request: Request, _ account: AccountAccess) async throws -> HTTPResponse {
        try await sharing.unblock(request.parameters[0], for: account, copies: request.copies)
        return .emptyObject
    }
}
