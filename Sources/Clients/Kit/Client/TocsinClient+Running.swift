import Foundation
import TocsinModel

/// How a client's connection to its cluster stands.
public enum ConnectionState: Equatable, Sendable {
    /// ``TocsinClient/run()`` is not under way.
    case stopped
    case signedOut
    case connecting
    /// A backlog of several pages is being fetched.
    case catchingUp
    /// Messages arrive as they are published.
    case live
    /// As `live`, but some topics' replicas are out of reach. Their messages come when they return.
    case incomplete
    /// The last attempt failed, and the next follows within 30 s.
    case offline(reason: String)
    /// The sign-in is no longer accepted. The store and the outbox are kept for the next.
    case unauthorized(reason: String)
}

extension TocsinClient {
    /// A stream that lasted this long was a success, after which the pauses start short again.
    private static let stableStreamTime = Duration.seconds(5)
    /// A stream does not say when it is complete again, so one that is not is opened anew, at the next node.
    private static let incompleteTimeout = Duration.seconds(15)

    /// Keeps the store in step until the task is cancelled: it catches up and then streams, sends the outbox, updates
    /// the notifications and sends receipts. Failures show in ``connection``, and are tried again for ever.
    public func run() async {
        await withDiscardingTaskGroup { group in
            group.addTask { await self.follow() }
            group.addTask { await self.repeatOnChange { try await self.sendOutbox() } }
            group.addTask { await self.repeatOnChange { try await self.presentUnlessBehind() } }
            group.addTask { await self.repeatOnChange { try await self.reportDevice() } }
        }
        if attempts.isEmpty { connection = .stopped }
    }

    /// Drops the connection and tries again at once. Call it when the network has changed.
    public func reconnect() {
        for attempt in attempts { attempt.cancel() }
        wake(.network)
    }

    private func follow() async {
        var backoff = Backoff()
        while !Task.isCancelled {
            let start = ContinuousClock.now
            let attempt = Task { try await connect() }
            attempts.insert(attempt)
            let outcome = await attempt.join()
            attempts.remove(attempt)
            let wasStreaming = connection == .live || connection == .incomplete
            if attempt.isCancelled || wasStreaming && start.duration(to: .now) >= Self.stableStreamTime {
                backoff.reset()
            }
            guard !attempt.isCancelled else { continue }
            if case .failure(let error) = outcome {
                connection =
                    switch (error as? TocsinError)?.kind {
                    case .signedOut: .signedOut
                    case .unauthorized, .refused: .unauthorized(reason: "\(error)")
                    case .unreachable, .invalid, .storage, nil: .offline(reason: "\(error)")
                    }
            } else {
                connection = .connecting
            }
            await sleep(until: .network, atMost: backoff.next())
        }
    }

    /// Returns when a stream that had opened ends.
    private func connect() async throws {
        if try store[.session] == nil {
            connection = .signedOut
            await sendPendingSignOuts()
        }
        let session = try session
        connection = .connecting
        async let _ = sendPendingSignOuts()
        try await catchUp()
        _ = try? await registerIfNeeded()
        let feed = try store.feed
        let device = try store[.deviceID].map { "&device=" + $0.percentEncoded() } ?? ""
        var call = APIRequest("GET", "/stream?cursor=" + (feed.cursor ?? "").percentEncoded() + device)
        call.headers["Accept"] = "text/event-stream"
        try await open(call, in: session) { node, head, reply in
            guard head.contentType?.hasPrefix("text/event-stream") == true else { throw Self.notFromTocsin(head) }
            connection = isFeedComplete ? .live : .incomplete
            wake(.network)
            if try await !read(reply, epoch: feed.epoch) { preferNode(after: node, among: session.nodes) }
        }
    }

    /// Stores what the stream brings until it ends. Returns false if the next attempt should go to another node.
    private func read(_ stream: Reply, epoch: Int64) async throws -> Bool {
        var parser = EventParser()
        var deadline: ContinuousClock.Instant?
        while true {
            if parser.isIncomplete { connection = .incomplete }
            if connection == .incomplete { deadline = deadline ?? .now + Self.incompleteTimeout }
            let timeout = min(
                options.streamTimeout, deadline.map { ContinuousClock.now.duration(to: $0) } ?? .seconds(3600))
            let page: SyncPage?
            do {
                let bytes = try await stream.next(within: timeout)
                guard !bytes.isEmpty, timeout > .zero else { return false }
                page = try parser.read(bytes)
            } catch is Reply.Failure {
                return false
            }
            if let page, try write({ try $0.apply(page, epoch: epoch, isStreamed: true) }) == nil { return true }
            // Another process may have signed out.
            guard try store.feed.epoch == epoch else { return true }
            guard !parser.isReset else {
                // The copy was whole until now, so older messages of a topic that is shared now are history.
                try write { store in
                    try store.file.write { try store.updateFeed { if !$0.isRebuilding { $0.caughtUpAt = .now } } }
                }
                return true
            }
        }
    }

    /// Runs `work` after each change of the store or the connection, and after a pause when it has failed.
    private func repeatOnChange(_ work: () async throws -> Void) async {
        var backoff = Backoff()
        while !Task.isCancelled {
            do {
                let before = (revision: try store.revision(), connection: connection)
                try await work()
                backoff.reset()
                while !Task.isCancelled, try (store.revision(), connection) == before { await sleep(until: .change) }
            } catch {
                await sleep(until: .network, atMost: backoff.next())
            }
        }
    }

    /// In a backlog, a later page may say that a message has been read.
    private func presentUnlessBehind() async throws { if connection != .catchingUp { try await present() } }

    private func reportDevice() async throws {
        guard try store[.session] != nil, connection != .catchingUp else { return }
        try await registerIfNeeded()
        try await sendReceipt()
    }
}
