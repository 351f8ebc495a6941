import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel
import TocsinReplication

extension Bench {
    /// Different bodies that are sent in turn. Each request also gets a comment of its own, or it would count as a repeat.
    private static let bodyCount = 16
    private static let pathCount = 50

    /// Writes batches of points, and then checks that the series count every one.
    func measureMetrics() async throws -> Figures {
        let token: String?
        if case .user(let given) = target.credential {
            token = given
        } else {
            token = try await makeUsers("user", count: 1)[0]
        }
        let measurement = name("health", 0)
        let start = SystemClock.wallMilliseconds
        var random = SeededGenerator(seed: UInt64(run))
        let requests = (0..<Self.bodyCount).map { _ in
            Request.metrics(batch(of: measurement, endingAt: start, using: &random), token: token)
        }
        let limits = Load.Limits(seconds: plan.seconds, rate: plan.rate, timeoutMilliseconds: plan.timeoutMilliseconds)
        let load = Load(senders: try await HTTPSender.open(plan.connections, to: target.endpoints), limits: limits) {
            [run] number, _ in (requests[number % requests.count], Marker(run: run, number: number))
        }
        describeProgress = { [plan] in
            "Writing: \(load.accepted * plan.batchSize) points, \(load.refused) batches refused"
        }
        let meter = Meter(serverProcesses: target.processes)
        try await load.run()
        let count = load.accepted * plan.batchSize
        var figures = meter.figures(
            "metrics", counting: "points", count: count, endedAt: load.lastReplyAt, latencies: load.latencies)
        figures.record(load)
        describeProgress = { "Reading the series" }
        let query =
            "measurement=\(measurement)&field=duration&everySeconds=3600&start=\(Timestamp(milliseconds: start - 60_000))"
        let reply = try await target.clients(token: token)[0].send("GET", "/api/v1/series?\(query)")
        guard reply.problem?.code != "too_much_data" else {
            figures.warnings.append("The points were too many to be read back in one query, and were not checked.")
            return figures
        }
        let stored = try reply.decoded(as: Page<Series>.self).items.flatMap(\.points).reduce(0) { $0 + $1.count }
        if stored != count { figures.faults.append("\(count) points were accepted, and the series count \(stored).") }
        return figures
    }

    /// Timings from the last five seconds, spread at random over the series.
    private func batch(of measurement: String, endingAt end: Int64, using random: inout SeededGenerator) -> String {
        (0..<plan.batchSize).map { _ in
            let (host, path) = Int.random(in: 0..<plan.series, using: &random).quotientAndRemainder(
                dividingBy: Self.pathCount)
            let duration = Double(1_000_000 / Int.random(in: 100...20_000, using: &random)) / 1_000
            let time = end - Int64.random(in: 0..<5_000, using: &random)
            return "\(measurement),host=api\(host).example.com,path=/orders/\(path) duration=\(duration) \(time)\n"
        }.joined()
    }
}
