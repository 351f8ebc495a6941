import TocsinEventLoop
import TocsinHTTP
import TocsinHarness

/// The real InfluxDB, on loopback, with a database named `apps`.
@CoreActor
enum InfluxDB {
    static func run(at http: PortLease, in rig: Rig, _ body: @CoreActor (APIClient) async throws -> Void) async throws {
        let control = try PortLease()
        let folder = rig.newPath()
        let config = """
            reporting-enabled = false
            reporting-disabled = true
            bind-address = "\(control.address)"
            meta = { dir = "\(folder)/meta" }
            data = { dir = "\(folder)/data", wal-dir = "\(folder)/wal" }
            http = { bind-address = "\(http.address)" }
            """
        let server = try ChildProcess(
            "influxd", ["-config", try rig.file(holding: config.utf8)], logFile: rig.newPath())
        defer { server.send(.kill) }
        let client = APIClient(url: "http://\(http.address)")
        try await Wait.until("InfluxDB is up; it said: \(server.output.suffix(600))") {
            try await client.send("POST /query?q=CREATE+DATABASE+apps").status == 200
        }
        try await body(client)
        withExtendedLifetime((http, control)) {}
    }
}
