import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension APIClient {
    @discardableResult
    func saveCheck(_ name: String = "backup", _ json: String = #"{"periodSeconds": 3600}"#) async throws -> Check {
        try await send("PUT /api/v1/topics/alerts/checks/\(name) \(json)").decoded()
    }

    func check(_ name: String = "backup") async throws -> Check {
        try await send("GET /api/v1/topics/alerts/checks/\(name)").decoded()
    }

    /// `query` follows the measurement's name.
    func series(_ measurement: String, _ query: String = "field=v") async throws -> [Series] {
        try await send("GET /api/v1/series?measurement=\(measurement.percentEncoded())&\(query)")
            .decoded(as: Page<Series>.self).items
    }

    func valueCount(of measurement: String) async throws -> Int {
        try await series(measurement).flatMap(\.points).reduce(0) { $0 + $1.count }
    }

    /// Waits until the topic has just these titles, in this order.
    @discardableResult
    func waitForTitles(_ titles: [String], in topic: String = "alerts") async throws -> [Message] {
        var found: [Message] = []
        try await Wait.until("\(topic) has \(titles), and not \(found.map(\.title))") {
            found = try await messages(in: topic)
            return found.map(\.title) == titles
        }
        return found
    }
}

extension Check {
    var pingPath: String { "/ping/\(pingUrl?.split(separator: "/").last ?? "")" }
}
