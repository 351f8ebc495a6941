import TocsinEventLoop
import TocsinHarness

/// One load test: it sets up, measures, and removes what it made.
@CoreActor
package final class Bench {
    let plan: Plan
    let target: Target
    let receiver: PushReceiver?
    /// Sets this test's names and messages apart from those of any other test.
    let run = UInt32.random(in: 0x1000_0000...UInt32.max)
    var describeProgress = { "Starting" }
    /// Requests that undo the set-up.
    var removals: [Request] = []

    /// Only a test whose devices are pushed needs a `receiver`.
    package init(_ plan: Plan, against target: Target, receiver: PushReceiver?) {
        self.plan = plan
        self.target = target
        self.receiver = receiver
    }

    /// One line on what is happening now.
    package var progress: String { describeProgress() }

    /// The set-up has this many requests in flight, so any of its last so many may be the last to be written.
    var setUpConnections: Int { plan.workload == .fill ? plan.connections : 64 }

    package func measure() async throws -> [Figures] {
        switch plan.workload {
        case .publish: [try await measurePublishing(to: try await makeAccounts(), tracker: nil)]
        case .alerts: [try await measureAlerts()]
        case .fanout: [try await measureFanOut()]
        case .idle: [try await measureIdleStreams()]
        case .catchup: try await measureCatchUp()
        case .push: [try await measurePushes()]
        case .fill: [try await fill()]
        case .metrics: [try await measureMetrics()]
        }
    }

    package func cleanUp() async throws {
        guard !plan.keepsData else { return }
        try await call("Removing the test's data", count: removals.count) { self.removals[$0] }
    }

    /// Makes requests side by side at the first node, and returns the bodies of the replies. Any failure throws,
    /// but with `mayExist` a conflict is none.
    @discardableResult
    func call(_ activity: String, count: Int, mayExist: Bool = false, _ request: @escaping (Int) -> Request)
        async throws -> [[UInt8]]
    {
        var bodies = [[UInt8]](repeating: [], count: count)
        var pending = Array(0..<count)
        while !pending.isEmpty {
            let batch = pending
            let done = count - pending.count
            let senders = try await HTTPSender.open(
                min(batch.count, setUpConnections), to: [target.endpoints[0]], keepsBodies: true)
            for sender in senders { sender.acceptsConflicts = mayExist }
            let limits = Load.Limits(count: batch.count, timeoutMilliseconds: plan.timeoutMilliseconds)
            let load = Load(senders: senders, limits: limits) { number, _ in (request(batch[number]), nil) }
            pending = []
            load.onReply = { number, reply in
                switch reply {
                case .accepted(let body): bodies[batch[number]] = body
                case .refused: pending.append(batch[number])
                case .failed: load.stop()
                }
            }
            describeProgress = { "\(activity): \(done + load.accepted) of \(count)" }
            try await load.run()
            if let cause = load.firstError ?? (load.accepted == 0 ? "the server answers 503 or 429" : nil) {
                throw ToolError("\(activity.lowercased()) failed: \(cause)")
            }
        }
        return bodies
    }
}
