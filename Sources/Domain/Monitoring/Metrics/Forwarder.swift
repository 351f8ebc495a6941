import TocsinAccounts
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinUnicode

/// Passes points on to an InfluxDB server, in order. What it has not sent is in memory alone.
@CoreActor
package final class Forwarder {
    /// Beyond it the oldest batches are dropped.
    static let backlogByteLimit = 64 << 20
    /// One user's small batches are joined up to this size. A server may refuse a whole request for one line.
    static let requestByteLimit = 1 << 20
    static let timeout = Duration.seconds(30)
    static let longestPause = Duration.seconds(30)

    private(set) var backlogByteCount = 0
    private(set) var sentByteCount = 0
    /// For lack of room, or in a request that the server found fault with.
    private(set) var droppedByteCount = 0

    private let url: String
    private let headers: [(String, String)]
    private let client: HTTPClient
    private let logger: Logger
    private var backlog: [[UInt8]] = []
    private var lastUser: UserID?
    private var isSending = false
    private var failureLog = RepeatFilter()

    package init(url: String, token: String?, client: HTTPClient, logger: Logger) {
        self.url = url
        self.client = client
        self.logger = logger
        let credential = token.map { $0.contains(":") ? "Basic \(Base64.encode(Array($0.utf8)))" : "Token \($0)" }
        headers = [("Content-Type", "text/plain; charset=utf-8")] + (credential.map { [("Authorization", $0)] } ?? [])
    }

    func add(_ lines: [UInt8], from user: UserID) {
        guard !lines.isEmpty else { return }
        defer { lastUser = user }
        if user == lastUser, let last = backlog.indices.last, backlog[last].count + lines.count <= Self.requestByteLimit
        {
            backlog[last] += lines
        } else {
            backlog.append(lines)
        }
        backlogByteCount += lines.count
        while backlogByteCount > Self.backlogByteLimit, let oldest = takeOldest() {
            backlogByteCount -= oldest.count
            droppedByteCount += oldest.count
            warn("its backlog is full, so points are being dropped")
        }
        guard !isSending else { return }
        isSending = true
        Task {
            while let body = takeOldest() { await send(body) }
            isSending = false
        }
    }

    /// Returns when all has been sent, or the time is up.
    package func drain(within grace: Duration) async {
        let deadline = SystemClock.monotonic + grace
        while isSending, SystemClock.monotonic < deadline { await CoreActor.loop.sleep(for: .milliseconds(10)) }
    }

    private func takeOldest() -> [UInt8]? { backlog.isEmpty ? nil : backlog.removeFirst() }

    /// Tries until the server has judged the points themselves.
    private func send(_ body: [UInt8]) async {
        defer { backlogByteCount -= body.count }
        var pause = Duration.milliseconds(250)
        while true {
            do {
                let reply = try await client.send(
                    OutgoingRequest(method: "POST", url: url, headers: headers, body: body, timeout: Self.timeout))
                guard !(200..<300).contains(reply.status) else { return sentByteCount += body.count }
                warn("it answered \(reply.status)", detail: reply.body[...].string.cut(toByteCount: 300))
                guard ![400, 413, 422].contains(reply.status) else { return droppedByteCount += body.count }
            } catch {
                warn(error.description)
            }
            await CoreActor.loop.sleep(for: pause)
            pause = min(pause * 2, Self.longestPause)
        }
    }

    private func warn(_ cause: String, detail: String = "") {
        guard failureLog.admits(cause) else { return }
        logger.warning("Forwarding to InfluxDB failed", ["cause": cause, "detail": detail])
    }
}
