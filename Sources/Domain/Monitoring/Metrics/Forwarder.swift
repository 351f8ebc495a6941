import TocsinAccounts
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinUnicode

/// Passes points on to an InfluxDB server, in order. What it has not sent is on the disk, and outlives a crash.
@CoreActor
package final class Forwarder {
    /// In the node's data folder.
    package nonisolated static let spoolFileName = "forward.db"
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
    private let spool: Spool
    private let worker = WorkerThread(name: "tocsin-forward")
    /// Batches for the next flush. `Intake` bounds them, since each keeps its share of memory until it is saved.
    private var unsaved: [(batch: Spool.Batch, saved: CheckedContinuation<Void, Never>)] = []
    private var isSaving = false
    private var isSending = false
    private var isStopped = false
    private var failureLog = RepeatFilter()

    package init(url: String, token: String?, folder: String, client: HTTPClient, logger: Logger) {
        spool = Spool(path: "\(folder)/\(Self.spoolFileName)", byteLimit: Self.backlogByteLimit)
        self.url = url
        self.client = client
        self.logger = logger
        let credential = token.map { $0.contains(":") ? "Basic \(Base64.encode(Array($0.utf8)))" : "Token \($0)" }
        headers = [("Content-Type", "text/plain; charset=utf-8")] + (credential.map { [("Authorization", $0)] } ?? [])
    }

    /// Sends what waits, which at first is what the last process left.
    package func start() {
        guard !isSending else { return }
        isSending = true
        CoreActor.spawn { [self] in
            while !isStopped, await sendOldest() {}
            isSending = false
        }
    }

    /// Returns when all has been sent, or the time is up. The next process sends the rest.
    package func stop(grace: Duration) async {
        let deadline = SystemClock.monotonic + grace
        while isSending, SystemClock.monotonic < deadline { await CoreActor.loop.sleep(for: .milliseconds(10)) }
        isStopped = true
        try? await withSpool { $0.close() }
        worker.stop()
    }

    /// Returns once the lines are on the disk. If it refuses them, they are logged and counted as dropped.
    func add(_ lines: [UInt8], from user: UserID) async {
        guard !lines.isEmpty else { return }
        await withCheckedContinuation { saved in
            unsaved.append((Spool.Batch(user: user.description, lines: lines), saved))
            guard !isSaving else { return }
            isSaving = true
            CoreActor.spawn { [self] in
                while !unsaved.isEmpty { await save() }
                isSaving = false
            }
        }
    }

    /// All that has arrived during the last flush shares the next.
    private func save() async {
        let group = unsaved
        unsaved = []
        let batches = group.map(\.batch)
        do {
            let droppedCount = try await withSpool { try $0.append(batches) }
            droppedByteCount += droppedCount
            if droppedCount > 0 { warn("its backlog is full, so points are being dropped") }
        } catch {
            droppedByteCount += batches.reduce(0) { $0 + $1.lines.count }
            warn("its backlog cannot be written, so points are being dropped", detail: "\(error)")
        }
        for (_, saved) in group { saved.resume() }
        start()
    }

    /// Returns whether more may wait.
    private func sendOldest() async -> Bool {
        do {
            let limit = Self.requestByteLimit
            guard let request = try await withSpool({ try $0.oldest(joinedUpTo: limit) }) else {
                return backlogByteCount > 0
            }
            await send(request.lines)
            try await withSpool { try $0.remove(through: request.lastID) }
        } catch {
            guard !isStopped else { return false }
            warn("its backlog cannot be read or changed", detail: "\(error)")
            await CoreActor.loop.sleep(for: Self.longestPause)
        }
        return true
    }

    private func withSpool<Value: Sendable>(_ work: @escaping @Sendable (Spool) throws -> Value) async throws -> Value {
        let spool = spool
        let outcome = try await worker.run { (result: Result { try work(spool) }, byteCount: spool.byteCount) }
        backlogByteCount = outcome.byteCount
        return try outcome.result.get()
    }

    /// Tries until the server has judged the points themselves.
    private func send(_ body: [UInt8]) async {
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
