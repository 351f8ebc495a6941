import TocsinAccounts
import TocsinCrypto
import TocsinDelivery
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinMonitoring
import TocsinRecords
import TocsinSettings
import TocsinTopics

/// The node's own figures. They are given even while it cannot serve, which is when they are needed most.
@CoreActor
package struct PrometheusRoutes {
    private let token: String?
    private let gate: Gate
    private let metrics: NodeMetrics
    private let streams: StreamHub
    private let push: PushService

    package init(token: String?, gate: Gate, metrics: NodeMetrics, streams: StreamHub, push: PushService) {
        self.token = token
        self.gate = gate
        self.metrics = metrics
        self.streams = streams
        self.push = push
    }

    package var routes: [Route] { [Route("GET", "/metrics", .probe(scrape))] }

    private func authorize(_ request: HTTPRequest) async throws(Problem) {
        if let token {
            let hashes = ["Bearer \(token)", request.headers["Authorization"] ?? ""].map { SHA256.hash(Array($0.utf8)) }
            if constantTimeEqual(hashes[0], hashes[1]) { return }
        }
        let cure = "Send TOCSIN_METRICS_TOKEN or the operator's token as a bearer token."
        switch try? await gate.principal(of: request, in: .native) {
        case .operator?: return
        case .user?: throw .forbidden(cure)
        case nil: throw Problem(status: 401, code: "invalid_token", detail: cure)
        }
    }

    private func scrape(_ request: Request) async throws -> HTTPResponse {
        try await authorize(request.http)
        var page = metrics.exposition
        page.add(.gauge, "tocsin_streams", "Clients' open streams.", streams.count)
        page.add(
            .gauge, "tocsin_push_backlog_devices", "Pairs of a topic and a device that this node still has to push.",
            push.backlog)
        return HTTPResponse(
            status: 200, headers: [("Content-Type", Exposition.contentType)], body: Array(page.text.utf8))
    }
}
