import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Runs a drill's load and checks against somebody's own cluster. It causes no fault, and notes those that it sees.
@CoreActor
package final class ObservedDrill: Drill {
    /// Bounds the history, which is kept in memory.
    package nonisolated static let longestSeconds = 3_600
    private static let probeInterval = Duration.milliseconds(100)
    private static let probeTimeout = Duration.seconds(2)

    private let endpoints: Endpoints
    private let accounts: Accounts
    private let recorder: Recorder
    private let receiverAddress: HostPort?
    private let seconds: Int
    private var receiver: WebhookReceiver?
    private var load: DrillLoad?
    private var watchers: [Task<Void, Never>] = []
    /// Whether the load is running, and has not been told to end.
    private var isLoading = false

    /// - Parameter receiver: This machine's address as the nodes reach it. Nodes on loopback need none.
    package init(urls: [String], operatorToken: String, receiver: HostPort?, seconds: Int, seed: UInt64)
        throws(ToolError)
    {
        var nodes: [Endpoints.Node] = []
        var isLocal = true
        for url in urls {
            guard let parsed = ParsedURL(url) else { throw ToolError("a node's address must be an http or https URL") }
            let address = HostPort(host: parsed.host, port: parsed.port)
            guard !nodes.contains(where: { $0.name == "\(address)" }) else {
                throw ToolError("\(address) is named twice")
            }
            nodes.append(Endpoints.Node(name: "\(address)", url: url))
            isLocal = isLocal && address.isLoopback
        }
        guard !nodes.isEmpty else { throw ToolError("there is no node to observe") }
        endpoints = Endpoints(nodes, operatorToken: operatorToken)
        accounts = Accounts(endpoints: endpoints)
        recorder = Recorder(History(scenario: "observe", summary: "Load and checks on a running cluster", seed: seed))
        receiverAddress = receiver ?? (isLocal ? HostPort(host: "127.0.0.1", port: 0) : nil)
        self.seconds = seconds
    }

    package var history: History { recorder.snapshot }

    package func endEarly() -> Bool {
        defer { isLoading = false }
        return isLoading
    }

    /// Deletes its users at the end, even when it is cancelled, and names any that it could not delete.
    package func run() async throws -> Report {
        var failure: (any Error)?
        do {
            try await observe()
        } catch {
            failure = error
        }
        load?.close()
        for watcher in watchers { watcher.cancel() }
        let remaining = await accounts.delete()
        await receiver?.close()
        if !remaining.isEmpty {
            recorder.note("These users could not be deleted: \(remaining.joined(separator: ", ")).")
        }
        if let failure { throw failure }
        return Report(recorder.history)
    }

    private func observe() async throws {
        // A wrong address or token is told before anything is made.
        _ = try await endpoints.atAnyNode(token: endpoints.operatorToken) { try await $0.cluster() }
        // Not from the seed, so that no drill can take over or delete another's users.
        try await accounts.create(prefix: "drill-\(Hex.encode(SecureRandom.bytes(6)))")
        let load = DrillLoad(
            accounts: accounts, receiver: try await receiverOfPushes(), endpoints: endpoints, recorder: recorder)
        self.load = load
        try await load.start()
        watchers = endpoints.nodes.map { node in Task { await watch(node, for: load) } }
        recorder.say("Cause the faults now. The load ends after \(seconds) s, or at Ctrl-C")
        isLoading = true
        while isLoading, recorder.now < seconds * 1_000 {
            try Task.checkCancellation()
            await CoreActor.loop.sleep(for: Self.probeInterval)
        }
        isLoading = false
        try await load.finish()
    }

    private func receiverOfPushes() async throws -> WebhookReceiver? {
        guard let receiverAddress else {
            recorder.note(
                "Pushes are not checked. To check them, give --receiver HOST:PORT, this machine's address as the "
                    + "nodes reach it, and add that to every node's --push-allow.")
            return nil
        }
        let receiver = try await WebhookReceiver(address: receiverAddress)
        self.receiver = receiver
        do {
            try await accounts.registerDevices(at: receiver)
            return receiver
        } catch let problem as Problem where problem.code == "destination_not_allowed" {
            let entry = receiverAddress.port == 0 ? receiverAddress.host : "\(receiverAddress)"
            recorder.note("Pushes are not checked. To check them, add \(entry) to every node's --push-allow.")
            return nil
        }
    }

    private func watch(_ node: Endpoints.Node, for load: DrillLoad) async {
        var client = APIClient(url: node.url)
        client.timeout = Self.probeTimeout
        while true {
            let start = recorder.now
            let isReady = (try? await client.send("GET", "/readyz"))?.status == 200
            guard !Task.isCancelled else { return }
            if isReady == recorder.has(.unavailable, node.name) {
                recorder.say("\(node.name) is \(isReady ? "back" : "unavailable")")
                if isReady {
                    recorder.end([.unavailable], on: node.name)
                } else {
                    load.begin(.unavailable, on: [node.name], at: start)
                }
            }
            await CoreActor.loop.sleep(for: Self.probeInterval)
        }
    }
}
