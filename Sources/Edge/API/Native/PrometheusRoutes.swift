import TocsinCrypto
import TocsinDelivery
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinMonitoring
import TocsinSettings
import TocsinTopics

/// The node's own figures. They are given even while it cannot serve, which is when they are needed most.
@CoreActor
package struct PrometheusRoutes {
    private let token: String?
    private let metrics: NodeMetrics
    private let streams: StreamHub
    private let push: PushService

    package init(token: String?, metrics: NodeMetrics, streams: StreamHub, push: PushService) {
        self.token = token
        self.metrics = metrics
        self.streams = streams
        self.push = push
    }

    package var routes: [Route] { [Route("GET", "/metrics", .probe(scrape))] }

    private func scrape(_ request: Request) throws -> HTTPResponse {
        if let token {
            let hashes = ["Bearer \(token)", request.http.headers["Authorization"] ?? ""].map {
                SHA256.hash(Array($0.utf8))
            }
            guard constantTimeEqual(hashes[0], hashes[1]) else {
                throw Problem(
                    status: 401, code: "invalid_token", detail: "Send TOCSIN_METRICS_TOKEN as a bearer token.")
            }
        }
        var page = metrics.exposition
        page.add(.gauge, "tocsin_streams", "Clients' open streams.", streams.count)
        page.add(
            .gauge, "tocsin_push_backlog_devices", "Pairs of a topic and a device that this node still has to push.",
            push.backlog)
        return HTTPResponse(
            status: 200, headers: [("Content-Type", Exposition.contentType)], body: Array(page.text.utf8))
    }
}
