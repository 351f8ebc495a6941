import TocsinEventLoop
import TocsinHarness
import TocsinModel

extension Bench {
    /// How long a repeat of the last messages is waited for.
    private static let waitForRepeats = Duration.milliseconds(200)

    func measureFanOut() async throws -> Figures {
        let accounts = try await makeAccounts()
        return try await withStreams(try await streamRequests(for: accounts)) { tracker in
            try await measureDeliveries("fanout", of: plan, to: accounts, tracker: tracker)
        }
    }

    /// One message at the end shows that the streams were alive. The latencies are that message's.
    func measureIdleStreams() async throws -> Figures {
        let accounts = try await makeAccounts()
        let requests = try await streamRequests(for: accounts)
        let before = Usage(of: target.processes)
        return try await withStreams(requests) { tracker in
            describeProgress = { "Holding \(requests.count) streams" }
            let meter = Meter(serverProcesses: target.processes)
            await CoreActor.loop.sleep(for: .seconds(plan.seconds ?? 0))
            var figures = meter.figures(
                "idle", counting: "streams", count: requests.count, endedAt: .now, latencies: Histogram())
            let growth = (figures.server?.memoryBytes ?? 0) - before.residentBytes
            figures.server?.bytesPerStream = growth / requests.count

            var probe = plan
            probe.seconds = nil
            probe.messages = 1
            probe.connections = 1
            let proof = try await measureDeliveries("idle", of: probe, to: accounts, tracker: tracker)
            figures.perSecond = nil
            figures.latencyMilliseconds = proof.latencyMilliseconds
            figures.deliveries = proof.deliveries
            figures.faults = proof.faults
            return figures
        }
    }

    /// Several pushes to one device are in flight at once, so they have no order.
    func measurePushes() async throws -> Figures {
        guard let receiver else { throw ToolError("the push test needs a receiver.") }
        guard case .operator = target.credential else {
            throw ToolError("the push test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let accounts = try await makeAccounts()
        let tracker = DeliveryTracker(run: run, readerCount: plan.devices, orderedTopicCount: nil)
        receiver.tracker = tracker
        try await call("Registering devices", count: plan.devices) {
            let body = #"{"platform":"webhook","token":"http://\#(receiver.address)/\#($0)"}"#
            return Request("POST", "/api/v1/devices", token: accounts.tokens[0], body: body)
        }
        return try await measureDeliveries("push", of: plan, to: accounts, tracker: tracker)
    }

    /// Publishes at one node, because only what one replica accepted has an order.
    private func measureDeliveries(_ name: String, of plan: Plan, to accounts: BenchAccounts, tracker: DeliveryTracker)
        async throws
        -> Figures
    {
        let load = try await makeLoad(plan, to: accounts, at: [target.endpoints[0]], tracker: tracker)
        let patience = plan.timeoutMilliseconds * .millisecond
        func haveDeliveriesStopped() -> Bool {
            .now - max(tracker.lastArrivalAt, load.lastReplyAt, load.startedAt) > patience
        }
        if plan.rate == nil {
            // A server may accept far faster than it delivers, and would then only build a backlog.
            load.maySend = { [window = plan.window] in
                if tracker.outstanding >= window, haveDeliveriesStopped() { load.stop() }
                return tracker.outstanding < window
            }
            tracker.onCompletion = { load.dispatch() }
        }
        defer { tracker.onCompletion = nil }
        describeProgress = { "Publishing: \(load.accepted) accepted, \(tracker.delivered) deliveries" }
        let meter = Meter(serverProcesses: target.processes)
        try await load.run()
        try await poll { tracker.owed == 0 || haveDeliveriesStopped() }
        var figures = meter.figures(
            name, counting: "deliveries", count: tracker.delivered,
            endedAt: max(tracker.lastArrivalAt, load.lastReplyAt),
            latencies: tracker.latencies)
        await CoreActor.loop.sleep(for: Self.waitForRepeats)
        figures.record(load)
        figures.record(tracker)
        return figures
    }

    private func withStreams(_ requests: [Request], _ body: @CoreActor (DeliveryTracker) async throws -> Figures)
        async throws
        -> Figures
    {
        let tracker = DeliveryTracker(run: run, readerCount: plan.streams, orderedTopicCount: 1)
        let subscribers = Subscribers(tracker: tracker)
        defer { subscribers.close() }
        describeProgress = { "Opening streams: \(subscribers.openCount) of \(requests.count)" }
        try await subscribers.open(requests, at: target.endpoints, timeoutMilliseconds: plan.timeoutMilliseconds)
        var figures = try await body(tracker)
        if let cause = subscribers.endings.first {
            figures.faults.append("\(subscribers.endings.count) streams ended early. The first: \(cause)")
        }
        return figures
    }

    private func streamRequests(for accounts: BenchAccounts) async throws -> [Request] {
        let topic = accounts.topics[0]
        let count = plan.streams + plan.stalledStreams
        func request(_ name: String, token: String?) -> Request {
            Request("GET", plan.api == .ntfy ? "/\(name)/json" : "/api/v1/stream", token: token)
        }
        guard plan.hasMembers else { return Array(repeating: request(topic.name, token: topic.token), count: count) }

        let tokens = try await makeUsers("member", count: count)
        let path = "/api/v1/topics/\(topic.name)"
        let id = try await target.clients(token: topic.token)[0].send("GET", path).decoded(as: Topic.self).id
        try await call("Sharing the topic", count: count) {
            Request(
                "PUT", "\(path)/members/\(self.name("member", $0))", token: topic.token, body: #"{"role":"reader"}"#)
        }
        for token in tokens.suffix(Self.setUpConnections) { try await waitUntilEveryNodeShows(id, to: token) }
        return tokens.map { request(id, token: $0) }
    }
}
