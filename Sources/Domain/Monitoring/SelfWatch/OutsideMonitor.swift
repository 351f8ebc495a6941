import TocsinEventLoop
import TocsinHTTP
import TocsinLog

/// Tells an outside monitor that this node can serve, so that somebody hears of it when no node can.
@CoreActor
final class OutsideMonitor {
    static let interval = Duration.seconds(30)
    static let retryDelay = Duration.seconds(5)
    static let timeout = Duration.seconds(10)

    private let url: String
    private let client: HTTPClient
    private let logger: Logger
    /// Nil while a request is under way.
    private var dueAt: Duration? = .zero
    private var failureLog = RepeatFilter()

    init(url: String, client: HTTPClient, logger: Logger) {
        self.url = url
        self.client = client
        self.logger = logger
    }

    /// Call it often while the node can serve.
    func beatIfDue() {
        guard let due = dueAt, due <= SystemClock.monotonic else { return }
        dueAt = nil
        Task {
            let failure = await send()
            dueAt = SystemClock.monotonic + (failure == nil ? Self.interval : Self.retryDelay)
            if let failure, failureLog.admits(failure) {
                logger.warning("The outside heartbeat failed", ["cause": failure])
            }
        }
    }

    /// Returns why it failed, without the URL, which is a secret.
    private func send() async -> String? {
        do {
            let status = try await client.send(OutgoingRequest(method: "GET", url: url, timeout: Self.timeout)).status
            return (200..<300).contains(status) ? nil : "the monitor answered \(status)"
        } catch {
            return error.description
        }
    }
}
