import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinReplication

/// Tells an outside monitor that this node can serve, so that somebody hears of it when no node can.
@CoreActor
package final class OutsideMonitor {
    static let interval = Duration.seconds(30)
    static let retryDelay = Duration.seconds(5)
    static let timeout = Duration.seconds(10)

    private let url: String
    private let client: HTTPClient
    private let logger: Logger
    /// Nil while a request is under way.
    private var dueAt: Duration? = .zero
    private var failureLog = RepeatFilter()

    private let node: ClusterNode
    private var ticker: Ticker?

    package init(url: String, node: ClusterNode, client: HTTPClient, logger: Logger) {
        self.node = node
        self.url = url
        self.client = client
        self.logger = logger
    }

    package func start() { ticker = node.clock.every(ReplicaLimits.tickInterval, beatIfDue) }
    package func stop() { ticker?.stop() }

    private func beatIfDue() {
        guard node.isReady, node.storeFailure == nil, let due = dueAt, due <= node.clock.uptime else { return }
        dueAt = nil
        Task {
            let failure = await send()
            dueAt = node.clock.uptime + (failure == nil ? Self.interval : Self.retryDelay)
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
