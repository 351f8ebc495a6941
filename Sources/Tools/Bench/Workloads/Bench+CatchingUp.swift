import TocsinDrill
import TocsinEventLoop
import TocsinHTTP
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
            throw BenchError("the catch-up test needs the operator's token and no TOCSIN_TOKEN.")
        }
        let audience = try await makeAudience()
        // Messages that different nodes accepted have no order, and history orders by a time that several can share.
        let ledger = Ledger(
            run: run, readerCount: 1, orderedTopicCount: target.endpoints.count == 1 ? plan.topics : nil)
        return [
            try await measurePublishing(to: audience, ledger: ledger),
            try await measureSync(of: audience, ledger: ledger),
            try await measureHistory(of: audience, ledger: ledger.unread(orderedTopicCount: nil)),
        ]
    }

    private func measureSync(of audience: Audience, ledger: Ledger) async throws -> Figures {
        describeProgress = { "Syncing: \(ledger.delivered) messages" }
        var (cursors, latencies) = (audience.tokens.map { _ in "" }, Histogram())
        let meter = Meter(serverProcesses: target.processes)
        while true {
            for (user, token) in audience.tokens.enumerated() {
                var end: PageEnd
                repeat {
                    let path = "/api/v1/sync?limit=\(Self.syncPageSize)" + cursors[user]
                    end = try await readPage(path, token: token, into: ledger, latencies: &latencies)
                    cursors[user] = "&cursor=" + (end.cursor ?? "").percentEncoded()
                } while end.more == true
            }
            // The node may be the replica that gets a message last.
            let silence = Nanoseconds.now - max(ledger.lastArrivalAt, meter.startedAt)
            guard ledger.owed > 0, silence < plan.timeoutMilliseconds * .millisecond else { break }
            await CoreActor.loop.sleep(for: .milliseconds(100))
        }
        var figures = meter.figures(
            "sync", counting: "messages", count: ledger.delivered, endedAt: .now, latencies: latencies)
        figures.judge(ledger)
        return figures
    }

    private func measureHistory(of audience: Audience, ledger: Ledger) async throws -> Figures {
        describeProgress = { "Reading history: \(ledger.delivered) messages" }
        var latencies = Histogram()
        let meter = Meter(serverProcesses: target.processes)
        for topic in audience.topics {
            var page: String? = ""
            while let query = page {
                let path = "/api/v1/topics/\(topic.name)/messages?limit=\(Self.historyPageSize)" + query
                let end = try await readPage(path, token: topic.token, into: ledger, latencies: &latencies)
                page = end.next.map { "&page=" + $0.percentEncoded() }
            }
        }
        var figures = meter.figures(
            "history", counting: "pages", count: latencies.count, endedAt: .now, latencies: latencies)
        figures.judge(ledger)
        return figures
    }

    private func readPage(_ path: String, token: String?, into ledger: Ledger, latencies: inout Histogram) async throws
        -> PageEnd
    {
        try Task.checkCancellation()
        let sentAt = Nanoseconds.now
        let reply = try await APIClient(url: "http://\(target.endpoints[0].name)", token: token).send("GET", path)
        let (now, body) = (Nanoseconds.now, reply.body)
        latencies.record(now - sentAt)
        try reply.requireSuccess()
        var scanner = MarkerScanner()
        scanner.scan(body.span) { ledger.arrived($0, at: 0, time: now) }
        // The items come first, and decoding them would cost more than the server spent on them.
        guard let itemsEnd = body.lastIndex(of: UInt8(ascii: "]")) else { throw BenchError("a page has no list") }
        return try JSON.decode(PageEnd.self, from: Array(#"{"items":["#.utf8) + body[itemsEnd...])
    }
}
