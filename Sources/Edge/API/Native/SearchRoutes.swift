import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// Lists and searches the messages of one topic, or of all that the caller can see.
@CoreActor
struct SearchRoutes {
    let messaging: Messaging

    var routes: [Route] {
        [
            Route("GET", "/api/v1/topics/{topic}/messages", .user(.read, listOne)),
            Route("GET", "/api/v1/messages", .user(.read, listAll)),
        ]
    }

    private func listOne(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        return response(
            try await messaging.history.page(
                of: topic, filter: try filter(of: request), page: request.query("page"), limit: try request.pageSize()))
    }

    private func listAll(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topics = try await messaging.topics.all(for: caller)
        return response(
            try await messaging.history.page(
                ofAll: topics, filter: try filter(of: request), page: request.query("page"),
                limit: try request.pageSize()))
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

    private func response(_ page: Page<StoredMessage>) -> HTTPResponse {
        var writer = JSONWriter()
        writer.beginObject()
        writer.field("items", encoded: page.items.lazy.map(\.json))
        writer.key("next")
        if let next = page.next { writer.string(next) } else { writer.null() }
        writer.endObject()
        return .json(bytes: writer.bytes)
    }
}
