import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Reads `/api/v1/stream` from one node and keeps what arrives. It does not reconnect.
@CoreActor
package final class EventStream {
    /// Beyond either limit the stream fails.
    private static let lineByteLimit = 4 * 1_024 * 1_024
    private static let eventLimit = 1_000_000

    package private(set) var changes: [Change] = []
    /// The names of the events that are not changes, such as `open`, `reset` and `gap`.
    package private(set) var notices: [String] = []
    /// The `id:` of the last complete event that had one.
    package private(set) var cursor: String?
    package private(set) var hasEnded = false
    /// Why the stream ended, unless it ended properly.
    package private(set) var failure: (any Error)?

    private var transfer: HTTPClient.Cancellable?
    private var status = 0
    private var unparsed: [UInt8] = []
    private var fields: [String: [UInt8]] = [:]

    /// Returns after the `open` event, or throws the `Problem` that the node answered.
    ///
    /// - Parameter lastEventID: A cursor given in the header that browsers use when they reconnect.
    package init(
        _ client: APIClient, cursor: String? = nil, lastEventID: String? = nil, device: String? = nil,
        within timeout: Duration = Wait.patience
    ) async throws {
        let headers = [("Accept", "text/event-stream")] + (lastEventID.map { [("Last-Event-ID", $0)] } ?? [])
        let request = client.request(
            "GET", "/api/v1/stream" + APIClient.query(["cursor": cursor, "device": device]), headers: headers)
        transfer = try APIClient.transport.stream(
            request,
            onHead: { status, _ in self.status = status },
            onData: { self.receive($0) },
            completion: { self.end($0) })
        defer { if !notices.contains("open") { close() } }
        try await Wait.until("the stream from \(client.url) opens", within: timeout) {
            hasEnded || notices.contains("open")
        }
        guard !notices.contains("open") else { return }
        if status != 0 { try OutgoingResponse(status: status, body: unparsed).requireSuccess() }
        throw failure ?? ToolError("the stream from \(client.url) ended before its open event")
    }

    package func close() {
        end(nil)
    }

    private func end(_ error: (any Error)?) {
        guard !hasEnded else { return }
        hasEnded = true
        failure = error
        transfer.take()?.cancel()
    }

    private func receive(_ bytes: [UInt8]) {
        var searched = unparsed.count
        var start = 0
        unparsed += bytes
        while status == 200, !hasEnded, let end = unparsed[searched...].firstIndex(of: UInt8(ascii: "\n")) {
            let line = unparsed[start..<end]
            read(line.last == UInt8(ascii: "\r") ? line.dropLast() : line)
            start = end + 1
            searched = start
        }
        unparsed.removeFirst(start)
        if unparsed.count > Self.lineByteLimit { end(ToolError("a line is over \(Self.lineByteLimit) bytes")) }
    }

    private func read(_ line: ArraySlice<UInt8>) {
        guard !line.isEmpty else { return finishEvent() }
        let name = String(decoding: line.prefix { $0 != UInt8(ascii: ":") }, as: UTF8.self)
        guard ["data", "event", "id"].contains(name) else { return }
        let value = line.dropFirst(name.utf8.count + 1)
        fields[name] = Array(value.first == UInt8(ascii: " ") ? value.dropFirst() : value)
    }

    private func finishEvent() {
        defer { fields = [:] }
        guard changes.count + notices.count < Self.eventLimit else {
            return end(ToolError("the stream has sent over \(Self.eventLimit) events"))
        }
        let name = fields["event"].map { String(decoding: $0, as: UTF8.self) } ?? "message"
        // As in a browser, an event without data moves the cursor and is not seen.
        if let data = fields["data"] {
            do {
                if name == "message" {
                    changes.append(try JSON.decode(Change.self, from: data))
                } else {
                    notices.append(name)
                }
            } catch {
                return end(ToolError("an event holds no change: \(error.detail)"))
            }
        }
        if let id = fields["id"] { cursor = String(decoding: id, as: UTF8.self) }
    }
}
