import TocsinDrill
import TocsinEventLoop
import TocsinModel

extension Bench {
    /// How long a repeat of the last messages is waited for.
    private static let afterglow = Duration.milliseconds(200)

    func measureFanOut() async throws -> Figures {
        let audience = try await makeAudience()
        return try await withStreams(try await streamRequests(for: audience)) { ledger in
            try await measureDeliveries("fanout", of: plan, to: audience, ledger: ledger)
        }
    }

    /// One message at the end shows that the streams were alive. The latencies are that message's.
    func measureIdleStreams() async throws -> Figures {
        let audience = try await makeAudience()
        let requests = try await streamRequests(for: audience)
        let before = Usage(of: target.processes)
        return try await withStreams(requests) { ledger in
            describeProgress = { "Holding \(requests.count) streams" }
            let meter = Meter(serverProcesses: target.processes)
            await CoreActor.loop.sleep(for: .seconds(plan.seconds ?? 0))
            var figures = meter.figures(
                "idle", counting: "streams", count: requests.count, endedAt: .now, latencies: Histogram())
            let growth = (figures.server?.memoryBytes ?? 0) - before.residentBytes
            figures.server?.bytesPerStream = growth / requests.count

            var probe = plan
            (probe.seconds, probe.messages, probe.connections) = (nil, 1, 1)
            let proof = try await measureDeliveries("idle", of: probe, to: audience, ledger: ledger)
            (figures.perSecond, figures.latencyMilliseconds) = (nil, proof.latencyMilliseconds)
            (figures.deliveries, figures.faults) = (proof.deliveries, proof.faults)
            return figures
        }
    }

    /// Several pushes to one device are in flight at once, so they have no order.
    func measurePushes() async throws -> Figures {
        guard let receiver else { throw BenchError("the push test needs a receiver.") }
        guard case .operator = target.credential else {
            throw BenchError("the push test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let audience = try await makeAudience()
        let ledger = Ledger(run: run, readerCount: plan.devices, orderedTopicCount: nil)
        receiver.ledger = ledger
        try await call("Registering devices", count: plan.devices) {
            let body = #"{"platform":"webhook","token":"http://\#(receiver.address)/\#($0)"}"#
            return Request("POST", "/api/v1/devices", token: audience.tokens[0], body: body)
        }
        return try await measureDeliveries("push", of: plan, to: audience, ledger: ledger)
    }

    /// Publishes at one node, because only what one replica accepted has an order.
    private func measureDeliveries(_ name: String, of plan: Plan, to audience: Audience, ledger: Ledger) async throws
        -> Figures
    {
        let load = try await makeLoad(plan, to: audience, at: [target.endpoints[0]], ledger: ledger)
        let patience = plan.timeoutMilliseconds * .millisecond
        func hasDriedUp() -> Bool { .now - max(ledger.lastArrivalAt, load.lastReplyAt, load.startedAt) > patience }
        if plan.rate == nil {
            // A server may accept far faster than it delivers, and would then only build a backlog.
            load.maySend = { [window = plan.window] in
                if ledger.outstanding >= window, hasDriedUp() { load.stop() }
                return ledger.outstanding < window
            }
            ledger.onCompletion = { load.dispatch() }
        }
        defer { ledger.onCompletion = nil }
        describeProgress = { "Publishing: \(load.accepted) accepted, \(ledger.delivered) deliveries" }
        let meter = Meter(serverProcesses: target.processes)
        try await load.run()
        try await poll { ledger.owed == 0 || hasDriedUp() }
        var figures = meter.figures(
            name, counting: "deliveries", count: ledger.delivered, endedAt: max(ledger.lastArrivalAt, load.lastReplyAt),
            latencies: ledger.latencies)
        await CoreActor.loop.sleep(for: Self.afterglow)
        figures.judge(load)
        figures.judge(ledger)
        return figures
    }

    private func withStreams(_ requests: [Request], _ body: @CoreActor (Ledger) async throws -> Figures) async throws
        -> Figures
    {
        let ledger = Ledger(run: run, readerCount: plan.streams, orderedTopicCount: 1)
        let subscribers = Subscribers(ledger: ledger)
        defer { subscribers.close() }
        describeProgress = { "Opening streams: \(subscribers.openCount) of \(requests.count)" }
        try await subscribers.open(requests, at: target.endpoints, timeoutMilliseconds: plan.timeoutMilliseconds)
        var figures = try await body(ledger)
        if let cause = subscribers.endings.first {
            figures.faults.append("\(subscribers.endings.count) streams ended early. The first: \(cause)")
        }
        return figures
    }

    private func streamRequests(for audience: Audience) async throws -> [Request] {
        let (topic, count) = (audience.topics[0], plan.streams + plan.stalledStreams)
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
        try await waitUntilEveryNodeShows(id, to: tokens.last)
        return tokens.map { request(id, token: $0) }
    }
}
