import Foundation
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness

/// The real nginx, on loopback.
@CoreActor
enum Nginx {
    /// Runs one server block for as long as `body` takes, and gives `body` its URL.
    static func run(_ directives: String, in rig: Rig, _ body: @CoreActor (String) async throws -> Void) async throws {
        let port = try PortLease()
        let folder = rig.newPath()
        try FileManager.default.createDirectory(atPath: folder, withIntermediateDirectories: false)
        let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map { "\($0)_temp_path \(folder)/\($0);" }
        let config = """
            daemon off;
            master_process off;
            pid \(folder)/pid;
            events {}
            http {
                access_log off;
                \(paths.joined(separator: " "))
                server {
                    listen \(port.address);
                    location = /nginx { return 200; }
                    \(directives)
                }
            }
            """
        let process = try ChildProcess(
            "nginx", ["-e", "stderr", "-c", try rig.file(holding: config.utf8)], logFile: rig.newPath())
        defer { process.send(.kill) }
        let url = "http://\(port.address)"
        try await Wait.until("nginx listens; it said: \(process.output)") {
            try await APIClient(url: url).send("GET", "/nginx").status == 200
        }
        try await body(url)
        withExtendedLifetime(port) {}
    }
}
