import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct PrometheusTests {
    private struct Dashboard: Decodable {
        struct Panel: Decodable {
            var targets: [[String: String]]?
        }

        var panels: [Panel]
    }

    @Test func promtoolAcceptsTheMetricsAndTheRules() async throws {
        let unused = try PortLease()
        try await Rig.run(nodes: 2, arguments: ["--influx-url", "http://\(unused.address)/write?db=a"]) { rig in
            try await rig.user().perform("POST /alerts disk full")
            try await rig.nodes[0].client().expectRefusal(401, "GET /metrics")
            let page = try await rig.admin.send("GET /metrics").text
            let folder = rig.newPath()
            try FileManager.default.copyItem(atPath: Rig.path("cluster/prometheus"), toPath: folder)
            try Data("secret".utf8).write(to: URL(filePath: folder + "/metrics-token"))
            for command in [
                "check metrics <\(try rig.file(holding: page.utf8))", "check config prometheus.yml",
                "test rules alerts-test.yml",
            ] {
                let (exit, output) = try await rig.execute(
                    "sh", ["-c", #"cd "$0" && promtool \#(command)"#, folder])
                #expect(exit == .code(0), "\(command): \(output)")
            }
            for file in ["prometheus/alerts.yml", "grafana/dashboard.json"] {
                let text = try String(contentsOfFile: Rig.path("cluster/\(file)"), encoding: .utf8)
                for name in Set(
                    text.matches(of: /tocsin_[a-z_]+/).map { $0.output.replacing(/_(bucket|count|sum)$/, with: "") })
                {
                    #expect(page.contains("# TYPE \(name) "), "\(file) names \(name)")
                }
            }
        }
    }

    @Test func aRealPrometheusScrapesANodeAndAnswersTheDashboardsQueries() async throws {
        try await Rig.run { rig in
            let (node, port) = (rig.nodes[0], try PortLease())
            try await node.stop()
            node.environment["TOCSIN_METRICS_TOKEN"] = "for-prometheus"
            try await rig.cluster.start()
            let alice = try await rig.user()
            try await alice.expectRefusal(403, "GET /metrics")
            try await node.client(token: "for-prometheus").expectRefusal(401, "GET /api/v1/cluster")
            try await rig.admin.perform("GET /metrics")
            for text in ["one", "two", "three"] { try await alice.perform("POST /alerts \(text)") }
            let config = """
                scrape_configs:
                  - job_name: tocsin
                    scrape_interval: 1s
                    authorization: {credentials: for-prometheus}
                    static_configs: [{targets: ["\(node.address)"]}]
                """
            let server = try ChildProcess(
                "prometheus",
                [
                    "--config.file", try rig.file(holding: config.utf8), "--storage.tsdb.path", rig.newPath(),
                    "--web.listen-address", "\(port.address)",
                ], logFile: rig.newPath())
            defer { server.send(.kill) }
            func ask(_ query: String) async throws -> OutgoingResponse {
                try await APIClient(url: "http://\(port.address)").send(
                    "GET /api/v1/query?query=\(query.percentEncoded())")
            }
            try await Wait.until("Prometheus has the count:\n\(server.output.suffix(600))") {
                try await ask("tocsin_messages_published_total").text.contains(#","3"]"#)
            }
            let file = try Data(contentsOf: URL(filePath: Rig.path("cluster/grafana/dashboard.json")))
            let queries = try JSONDecoder().decode(Dashboard.self, from: file).panels.flatMap { $0.targets ?? [] }
            #expect(!queries.isEmpty)
            for query in queries.compactMap({ $0["expr"] }) {
                let reply = try await ask(query.replacing("$__rate_interval", with: "1m"))
                #expect(reply.status == 200, "\(query): \(reply.text)")
            }
        }
    }
}
