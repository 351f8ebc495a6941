import Foundation
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// The real Alertmanager, on loopback and without peers.
@CoreActor
final class Alertmanager {
    private let port: PortLease
    private let process: ChildProcess
    private let api: APIClient

    /// Returns once it is ready.
    init(_ configuration: String, in rig: Rig) async throws {
        port = try PortLease()
        let arguments = [
            "--config.file=\(try rig.file(holding: configuration.utf8))", "--storage.path=\(rig.newPath())",
            "--web.listen-address=\(port.address)", "--web.external-url=http://\(port.address)",
            "--cluster.listen-address=", "--log.level=debug",
        ]
        process = try ChildProcess("prometheus-alertmanager", arguments, logFile: rig.newPath())
        api = APIClient(url: "http://\(port.address)")
        do {
            try await Wait.until("Alertmanager is ready:\n\(output)") {
                try await api.send("GET /-/ready").status == 200
            }
        } catch {
            stop()
            throw error
        }
    }

    var output: String { process.output }

    /// Tells it of one alert for each host, as Prometheus would.
    func post(_ name: String, _ state: IncidentState, on hosts: String..., severity: String = "critical") async throws {
        let end = state == .firing ? "2100-01-01T00:00:00Z" : "2020-01-01T00:01:00Z"
        let alerts = hosts.map { host in
            """
            {"labels": {"alertname": "\(name)", "severity": "\(severity)", "instance": "\(host)"},
             "annotations": {"summary": "The disk of \(host) is full"},
             "startsAt": "2020-01-01T00:00:00Z", "endsAt": "\(end)"}
            """
        }
        let line = "POST /api/v2/alerts [\(alerts.joined(separator: ","))]"
        try await api.send(line, headers: [("Content-Type", "application/json")]).requireSuccess()
    }

    func stop() { process.send(.kill) }
}
