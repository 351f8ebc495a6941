import Foundation
import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// Python's websockets library, listening to `/api/v1/stream`. It ends when the server closes the socket.
@CoreActor
struct WebSocketListener {

    private let process: ChildProcess

    /// Returns after the first frame, or the refusal.
    init(_ client: APIClient, cursor: String? = nil, caFile: String? = nil, in rig: Rig) async throws {
        let query = "access_token=\(client.token ?? "")&cursor=\((cursor ?? "").percentEncoded())"
        let url = "ws\(client.url.dropFirst("http".count))/api/v1/stream?\(query)"
        process = try ChildProcess(
            StandIn.python,
            [Rig.path("Tests/StandIns/listener.py"), url] + (caFile.map { [$0] } ?? []), logFile: rig.newPath())
        try await Wait.until("the WebSocket opens") { process.output.contains("\n") }
    }

    var pages: [SyncPage] {
        process.output.split(separator: "\n").compactMap { try? JSON.decode(SyncPage.self, from: Array($0.utf8)) }
    }

    var bodies: [String] { pages.flatMap(\.changes).messages.map(\.body) }

    func waitFor(_ body: String) async throws {
        try await Wait.until("\(body.prefix(40)) is among \(process.output.suffix(400))") { bodies.contains(body) }
    }

    /// The last line, which says how the socket ended.
    func ending() async throws -> String {
        try await process.waitForExit()
        return String(process.output.split(separator: "\n").last ?? "")
    }
}
