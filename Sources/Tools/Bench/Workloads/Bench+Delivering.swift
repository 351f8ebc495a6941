import TocsinEventLoop
import TocsinHarness
import TocsinModel

extension Bench {
    /// How long a repeat of the last messages is waited for.
    private static let waitForRepeats = Duration.milliseconds(200)

    func measureFanOut() async throws -> Figures {
        let accounts = try await makeAccounts()
        let requests = try await streamRequests(for: accounts)
        var publishing = target.endpoints[0]
        var streaming = target.endpoints
        if plan.isRelayed { (publishing, streaming) = try await findReplicaAndOthers(of: accounts.topics[0]) }
        return try await withStreams(requests, at: streaming) { tracker in
            try await measureDeliveries("fanout", of: plan, to: accounts, at: publishing, tracker: tracker)
        }
    }

    /// One message at the end shows that the streams were alive. The latencies are that message's.
    func measureIdleStreams() async throws -> Figures {
        let accounts = try await makeAccounts()
        let requests = try await streamRequests(for: accounts)
        let before = Usage(of: target.processes)
        return try await withStreams(requests, at: target.endpoints) { tracker in
            describeProgress = { "Holding \(requests.count) streams" }
            let meter = Meter(serverProcesses: target.processes)
            await CoreActor.loop.sleep(for: .seconds(plan.seconds ?? 0))
            var figures = meter.figures(
                "idle", counting: "streams", count: requests.count, endedAt: .now, latencies: LatencyLog())
            let growth = (figures.server?.memoryBytes ?? 0) - before.residentBytes
            figures.server?.bytesPerStream = growth / requests.count

            var probe = plan
            probe.seconds = nil
            probe.messages = 1
            probe.connections = 1
            let proof = try await measureDeliveries(
                "idle", of: probe, to: accounts, at: target.endpoints[0], tracker: tracker)
            figures.perSecond = nil
            figures.latencyMilliseconds = proof.latencyMilliseconds
            figures.deliveries = proof.deliveries
            figures.faults = proof.faults
            return figures
        }
    }

    /// Several pushes to one device are in flight at once, so they have no order.
    func measurePushes() async throws -> Figures {
        guard case .operator = target.credential else {
            throw ToolError("the push test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let accounts = try await makeAccounts()
        let tracker = DeliveryTracker(run: run, readerCount: plan.devices, orderedTopicCount: nil)
        try await registerWebhooks(for: accounts, reportingTo: tracker)
        return try await measureDeliveries("push", of: plan, to: accounts, at: target.endpoints[0], tracker: tracker)
    }

    /// Gives each user a webhook for each of the tracker's readers.
    func registerWebhooks(for accounts: BenchAccounts, reportingTo tracker: DeliveryTracker) async throws {
        guard let receiver else { throw ToolError("devices need a receiver.") }
        receiver.tracker = tracker
        try await call("Registering devices", count: accounts.tokens.count * tracker.readerCount) {
            let (user, reader) = $0.quotientAndRemainder(dividingBy: tracker.readerCount)
            let body = #"{"platform":"webhook","token":"http://\#(receiver.address)/\#(reader)/\#(user)"}"#
            return Request("POST", "/api/v1/devices", token: accounts.tokens[user], body: body)
        }
    }

    /// Runs the load, and returns when every delivery has been made or none has come for the plan's timeout.
    func runUntilDelivered(_ load: Load, of plan: Plan, tracker: DeliveryTracker) async throws {
        let patience = plan.timeoutMilliseconds * .millisecond
        func haveDeliveriesStopped() -> Bool {
            .now - max(tracker.lastArrivalAt, load.lastReplyAt, load.startedAt) > patience
        }
        if plan.rate == nil, tracker.readerCount > 0 {
            // A server may accept far faster than it delivers, and would then only build a backlog.
            load.maySend = { [window = plan.window, maySend = load.maySend] in
                if tracker.outstanding >= window, haveDeliveriesStopped() { load.stop() }
                return tracker.outstanding < window && maySend()
            }
            tracker.onCompletion = { load.dispatch() }
        }
        defer { tracker.onCompletion = nil }
        describeProgress = { "Publishing: \(load.accepted) accepted, \(tracker.delivered) deliveries" }
        try await load.run()
        try await poll { tracker.owed == 0 || haveDeliveriesStopped() }
    }

    /// Publishes at one node, because only what one replica accepted has an order.
    private func measureDeliveries(
        _ name: String, of plan: Plan, to accounts: BenchAccounts, at endpoint: Endpoint, tracker: DeliveryTracker
    ) async throws -> Figures {
        let load = try await makeLoad(plan, to: accounts, at: [endpoint], tracker: tracker)
        let meter = Meter(serverProcesses: target.processes)
        try await runUntilDelivered(load, of: plan, tracker: tracker)
        var figures = meter.figures(
            name, counting: "deliveries", count: tracker.delivered,
            endedAt: max(tracker.lastArrivalAt, load.lastReplyAt),
            latencies: tracker.latencies)
        await CoreActor.loop.sleep(for: Self.waitForRepeats)
        figures.record(load)
        figures.record(tracker)
        return figures
    }

    private func withStreams(
        _ requests: [Request], at endpoints: [Endpoint], _ body: @CoreActor (DeliveryTracker) async throws -> Figures
    )
        async throws
        -> Figures
    {
        let tracker = DeliveryTracker(run: run, readerCount: plan.streams, orderedTopicCount: 1)
        let subscribers = Subscribers(tracker: tracker)
        defer { subscribers.close() }
        describeProgress = { "Opening streams: \(subscribers.openCount) of \(requests.count)" }
        try await subscribers.open(requests, at: endpoints, timeoutMilliseconds: plan.timeoutMilliseconds)
        var figures = try await body(tracker)
        if let cause = subscribers.endings.first {
            figures.faults.append("\(subscribers.endings.count) streams ended early. The first: \(cause)")
        }
        return figures
    }

    private func streamRequests(for accounts: BenchAccounts) async throws -> [Request] {
        let topic = accounts.topics[0]
        let count = plan.streams + plan.stalledStreams
        guard plan.hasMembers else {
            return Array(repeating: .stream(of: topic.name, api: plan.api, token: topic.token), count: count)
        }

        let tokens = try await makeUsers("member", count: count)
        let path = "/api/v1/topics/\(topic.name)"
        let id = try await id(of: topic)
        try await call("Sharing the topic", count: count) {
            Request(
                "PUT", "\(path)/members/\(self.name("member", $0))", token: topic.token, body: #"{"role":"reader"}"#)
        }
        for token in tokens.suffix(setUpConnections) { try await waitUntilEveryNodeShows(id, to: token) }
        return tokens.map { .stream(of: id, api: plan.api, token: $0) }
    }

    /// Returns one node that stores the topic, and all those that do not.
    private func findReplicaAndOthers(of topic: BenchAccounts.Topic) async throws -> (Endpoint, [Endpoint]) {
        guard case .operator(let token) = target.credential else { throw ToolError("only the operator sees replicas.") }
        let replicas = try await target.clients(token: token)[0].placement(ofTopic: try await id(of: topic)).replicas
        let others = target.endpoints.filter { !replicas.contains($0.node ?? "") }
        guard let replica = target.endpoints.first(where: { $0.node == replicas.first }), !others.isEmpty else {
            throw ToolError("every node is a replica of the topic. Use more --nodes.")
        }
        return (replica, others)
    }

    private func id(of topic: BenchAccounts.Topic) async throws -> String {
        let reply = try await target.clients(token: topic.token)[0].send("GET", "/api/v1/topics/\(topic.name)")
        return try reply.decoded(as: Topic.self).id
    }
}
