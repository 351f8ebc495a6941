import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension Bench {
    /// What follows the items of a page.
    private struct PageEnd: Decodable {
        var cursor: String?
        var more: Bool?
        var next: String?
    }

    private static let syncPageSize = 1_000
    private static let historyPageSize = 100

    /// Stores messages, and reads all of them back twice, a page at a time. The latencies of reading are those of pages.
    func measureCatchUp() async throws -> [Figures] {
        guard case .operator = target.credential else {
            throw ToolError("the catch-up test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let accounts = try await makeAccounts()
        // Messages that different nodes accepted have no order, and history orders by a time that several can share.
        let tracker = DeliveryTracker(
            run: run, readerCount: 1, orderedTopicCount: target.endpoints.count == 1 ? plan.topics : nil)
        return [
            try await measurePublishing(to: accounts, tracker: tracker),
            try await measureSync(of: accounts, tracker: tracker),
            try await measureHistory(of: accounts, tracker: tracker.unread()),
        ]
    }

    private func measureSync(of accounts: BenchAccounts, tracker: DeliveryTracker) async throws -> Figures {
        describeProgress = { "Syncing: \(tracker.delivered) messages" }
        var cursors = accounts.tokens.map { _ in "" }
        var latencies = LatencyLog()
        let meter = Meter(serverProcesses: target.processes)
        while true {
            for (user, token) in accounts.tokens.enumerated() {
                var end: PageEnd
                repeat {
                    let path = "/api/v1/sync?limit=\(Self.syncPageSize)" + cursors[user]
                    end = try await readPage(path, token: token, into: tracker, latencies: &latencies)
                    cursors[user] = "&cursor=" + (end.cursor ?? "").percentEncoded()
                } while end.more == true
            }
            // The node may be the replica that gets a message last.
            let silence = Nanoseconds.now - max(tracker.lastArrivalAt, meter.startedAt)
            guard tracker.owed > 0, silence < plan.timeoutMilliseconds * .millisecond else { break }
            await CoreActor.loop.sleep(for: .milliseconds(100))
        }
        var figures = meter.figures(
            "sync", counting: "messages", count: tracker.delivered, endedAt: .now, latencies: latencies)
        figures.record(tracker)
        return figures
    }

    private func measureHistory(of accounts: BenchAccounts, tracker: DeliveryTracker) async throws -> Figures {
        let meter = Meter(serverProcesses: target.processes)
        let latencies = try await readHistory(of: accounts, pageSize: Self.historyPageSize, into: tracker)
        var figures = meter.figures(
            "history", counting: "pages", count: latencies.count, endedAt: .now, latencies: latencies)
        figures.record(tracker)
        return figures
    }

    /// Reads every topic at the first node, back to where this test began, and returns how long the pages took.
    func readHistory(of accounts: BenchAccounts, pageSize: Int, into tracker: DeliveryTracker) async throws
        -> LatencyLog
    {
        describeProgress = { "Reading history: \(tracker.delivered) messages" }
        var latencies = LatencyLog()
        for topic in accounts.topics {
            var page: String? = ""
            while let query = page {
                let path = "/api/v1/topics/\(topic.name)/messages?limit=\(pageSize)" + query
                let before = tracker.delivered
                let end = try await readPage(path, token: topic.token, into: tracker, latencies: &latencies)
                if plan.name != nil, tracker.delivered == before { break }
                page = end.next.map { "&page=" + $0.percentEncoded() }
            }
        }
        return latencies
    }

    private func readPage(_ path: String, token: String?, into tracker: DeliveryTracker, latencies: inout LatencyLog)
        async throws
        -> PageEnd
    {
        try Task.checkCancellation()
        let sentAt = Nanoseconds.now
        let reply = try await APIClient(url: "http://\(target.endpoints[0].name)", token: token).send("GET", path)
        let now = Nanoseconds.now
        let body = reply.body
        latencies.record(now - sentAt, at: now)
        try reply.requireSuccess()
        var scanner = MarkerScanner()
        tracker.read(body.span, with: &scanner, at: 0, time: now)
        return try JSON.decode(PageEnd.self, from: body)
    }
}
