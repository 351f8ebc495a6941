import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinTopics

/// Lists and searches the messages of one topic, or of all that the caller can see.
@CoreActor
package struct SearchRoutes {
    private let history: History

    package init(history: History) {
        self.history = history
    }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/topics/{topic}/messages", .user(.read, list)),
            Route("GET", "/api/v1/messages", .user(.read, list)),
        ]
    }

    private func list(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let page = try await history.page(
            of: request.parameters.first, for: caller, filter: try filter(of: request), page: request.query("page"),
            limit: try request.pageSize())
        return .page(ofEncoded: page.items.lazy.map(\.json), next: page.next)
    }

    private func filter(of request: Request) throws -> HistoryFilter {
        let time = "an RFC 3339 time, such as 2030-01-31T12:00:00Z"
        var filter = HistoryFilter()
        filter.isDescending =
            try request.query("order", expecting: "asc or desc") { ["asc": false, "desc": true][$0.lowercased()] }
            ?? true
        filter.after = try request.query("after", expecting: time, parse: Timestamp.init(parsing:))
        filter.before = try request.query("before", expecting: time, parse: Timestamp.init(parsing:))
        filter.type = try request.query("type", expecting: "a whole number") { Int64($0) }
        filter.text = request.query("q")
        return filter
    }

}
