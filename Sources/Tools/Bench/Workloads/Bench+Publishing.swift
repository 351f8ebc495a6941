import TocsinEventLoop

extension Bench {
    func measurePublishing(to audience: Audience, ledger: Ledger?) async throws -> Figures {
        let load = try await makeLoad(plan, to: audience, at: target.endpoints, ledger: ledger)
        describeProgress = { "Publishing: \(load.accepted) accepted, \(load.refused) refused, \(load.errors) errors" }
        let meter = Meter(serverProcesses: target.processes)
        try await load.run()
        var figures = meter.figures(
            "publish", counting: "messages", count: load.accepted, endedAt: load.lastReplyAt, latencies: load.latencies)
        figures.judge(load)
        return figures
    }

    /// The devices come last, so that they are owed no push.
    func fill() async throws -> Figures {
        let audience = try await makeAudience()
        let figures = try await measurePublishing(to: audience, ledger: nil)
        let padding = String(repeating: "0", count: 130)
        try await call("Registering devices", count: plan.devices) {
            let body = #"{"platform":"fcm","token":"\#(self.name("device", $0))-\#(padding)"}"#
            return Request("POST", "/api/v1/devices", token: audience.tokens[$0 % audience.tokens.count], body: body)
        }
        return figures
    }

    /// Message `n` goes to topic `n % topics`.
    func makeLoad(_ plan: Plan, to audience: Audience, at endpoints: [Endpoint], ledger: Ledger?) async throws -> Load {
        let requests = Request.publishes(to: audience.topics, api: plan.api, byteCount: plan.bodyByteCount)
        let lanes: [any Lane] =
            if plan.api == .nats {
                try await NATSLane.open(plan.connections, to: endpoints[0])
            } else {
                try await HTTPLane.open(plan.connections, to: endpoints)
            }
        let limits = Load.Limits(
            count: min(plan.messages ?? .max, ledger?.capacity ?? Int(UInt32.max)), seconds: plan.seconds,
            rate: plan.rate, timeoutMilliseconds: plan.timeoutMilliseconds)
        let load = Load(lanes: lanes, limits: limits) { [run] number, intendedAt in
            let marker = ledger?.sending(intendedAt: intendedAt) ?? Marker(run: run, number: number)
            return (requests[number % requests.count], marker)
        }
        guard let ledger else { return load }
        load.onReply = { number, reply in
            let isAccepted = if case .accepted = reply { true } else { false }
            ledger.answered(number, isAccepted: isAccepted)
        }
        return load
    }
}
