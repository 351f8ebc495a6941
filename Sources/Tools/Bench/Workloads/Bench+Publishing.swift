import TocsinEventLoop

extension Bench {
    func measurePublishing(to accounts: BenchAccounts, tracker: DeliveryTracker?) async throws -> Figures {
        let load = try await makeLoad(plan, to: accounts, at: target.endpoints, tracker: tracker)
        describeProgress = { "Publishing: \(load.accepted) accepted, \(load.refused) refused, \(load.errors) errors" }
        let meter = Meter(serverProcesses: target.processes)
        try await load.run()
        var figures = meter.figures(
            "publish", counting: "messages", count: load.accepted, endedAt: load.lastReplyAt, latencies: load.latencies)
        figures.record(load)
        return figures
    }

    /// The devices come last, so that they are owed no push. One user's come together, and share pages of the indexes.
    func fill() async throws -> Figures {
        let accounts = try await makeAccounts()
        let figures = try await measurePublishing(to: accounts, tracker: nil)
        let padding = String(repeating: "0", count: 130)
        try await call("Registering devices", count: plan.devices) {
            let body = #"{"platform":"fcm","token":"\#(self.name("device", $0))-\#(padding)"}"#
            let token = accounts.tokens[$0 * accounts.tokens.count / self.plan.devices]
            return Request("POST", "/api/v1/devices", token: token, body: body)
        }
        return figures
    }

    /// Message `n` goes to topic `n % topics`.
    func makeLoad(_ plan: Plan, to accounts: BenchAccounts, at endpoints: [Endpoint], tracker: DeliveryTracker?)
        async throws -> Load
    {
        let requests = Request.publishes(to: accounts.topics, api: plan.api, byteCount: plan.bodyByteCount)
        let senders: [any Sender] =
            if plan.api == .nats {
                try await NATSSender.open(plan.connections, to: endpoints[0])
            } else {
                try await HTTPSender.open(plan.connections, to: endpoints)
            }
        let load = Load(senders: senders, limits: Load.Limits(plan, tracker: tracker)) { [run] number, intendedAt in
            let marker = tracker?.sending(intendedAt: intendedAt) ?? Marker(run: run, number: number)
            return (requests[number % requests.count], marker)
        }
        guard let tracker else { return load }
        load.onReply = { number, reply in tracker.answered(number, isAccepted: reply.isAccepted) }
        return load
    }
}
