import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP

private let brief = Duration.milliseconds(40)

@Suite(.timeLimit(.minutes(1)))
struct HTTPLimitsTests {
    @Test func aTrickleOfHeadersDoesNotPutOffTheTimeout() async throws {
        try await withServer(limits { $0.headerTimeout = .seconds(2) }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: "GET /")
            try await wait {
                client.send("x")
                return client.hasEnded
            }
            #expect(client.statuses == [408])
        }
    }

    @Test func anUnfinishedBodyTimesOut() async throws {
        try await withServer(limits { $0.bodyTimeout = brief }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: post("Content-Length: 2", "x"))
            try await client.receiveToEnd()
            #expect(client.statuses == [408] && client.body == "request_timeout")
        }
    }

    @Test func aConnectionThatSendsNothingIsClosedInSilence() async throws {
        try await withServer(limits { $0.headerTimeout = brief }) { server, loop in
            let client = try await RawClient(server, on: loop)
            try await client.receiveToEnd()
            #expect(client.received.isEmpty)
        }
    }

    @Test func theIdleTimeoutSparesSlowHandlersAndQuietStreams() async throws {
        try await withServer(limits { ($0.idleTimeout, $0.stalledWriteTimeout) = (brief, brief) }) { server, loop in
            let held = try await RawClient(server, on: loop, sending: get("/held?hold"))
            let listener = try await RawClient(server, on: loop, sending: get("/stream"))
            let stream = try await server.nextStream()
            let idle = try await RawClient(server, on: loop, sending: get("/"))
            try await idle.receiveToEnd()
            #expect(idle.statuses == [200])
            server.release()
            stream.write("late".bytes)
            try await held.receive(through: "held")
            try await listener.receive(through: "late\r\n")
        }
    }

    @Test func lingeringEnds() async throws {
        try await withServer(limits { $0.lingerTimeout = brief }) { server, loop in
            try await RawClient(server, on: loop, sending: get("bad")).receiveToEnd()
            try await wait { await server.server.connectionCount == 0 }
        }
    }

    @Test func aConnectionBeyondTheLimitIsToldToRetry() async throws {
        try await withServer(limits { ($0.maxConnections, $0.crowdedTimeout) = (1, .seconds(600)) }) { server, loop in
            let first = try await RawClient(server, on: loop, sending: get("/one"))
            try await first.receive(through: "one")
            let second = try await RawClient(server, on: loop, sending: get("/two"))
            try await second.receiveToEnd()
            #expect(second.statuses == [503] && second.text.contains("Retry-After: 1\r\n"))

            for client in [first, second] { client.connection.close() }
            try await wait { await server.server.connectionCount == 0 }
            try await RawClient(server, on: loop, sending: get("/three")).receive(through: "three")
        }
    }

    @Test func atTheLimitTheConnectionThatHasWaitedLongestMakesRoom() async throws {
        try await withServer(limits { ($0.maxConnections, $0.crowdedTimeout) = (3, .zero) }) { server, loop in
            var clients: [RawClient] = []
            for text in [get("/stream"), "", ""] {
                clients.append(try await RawClient(server, on: loop, sending: text))
                try await wait { await server.server.connectionCount == clients.count }
            }
            _ = try await server.nextStream()
            clients[1].send(post("Expect: 100-continue\r\nContent-Length: 1"))
            try await wait { clients[1].statuses == [100] }
            try await RawClient(server, on: loop, sending: get("/new")).receive(through: "new")
            try await clients[2].receiveToEnd()
            #expect(!clients[0].hasEnded && !clients[1].hasEnded)
        }
    }

    @Test func unfinishedRequestsShareABudgetAndTheOldestGivesWay() async throws {
        try await withServer(limits { $0.totalWaitingBytes = 1000 }) { server, loop in
            func start(byteCount: Int) async throws -> RawClient {
                let head = post("Expect: 100-continue\r\nContent-Length: 1\r\nA: ")
                let filled = head.replacing(
                    "A: ", with: "A: " + String(repeating: "a", count: byteCount - head.utf8.count))
                let client = try await RawClient(server, on: loop, sending: filled)
                try await wait { client.statuses == [100] }
                return client
            }
            let (oldest, second) = (try await start(byteCount: 500), try await start(byteCount: 500))
            second.send("x")
            try await second.receive(through: "x")
            #expect(!oldest.hasEnded)
            let newest = try await start(byteCount: 501)
            try await oldest.receiveToEnd()
            newest.send("y")
            try await newest.receive(through: "y")
        }
    }

    @Test func postsBeyondTheLimitAreShedOnOpenConnectionsWhileReadsGoOn() async throws {
        try await withServer(limits { $0.postsInProgress = 1 }) { server, loop in
            let held = try await RawClient(server, on: loop, sending: post("Content-Length: 4", "held", to: "/?hold"))
            try await wait { !server.requests.isEmpty }
            let other = try await RawClient(server, on: loop, sending: post("Content-Length: 4", "shed") + get("/read"))
            try await other.receive(through: "read")
            #expect(other.statuses == [503, 200] && other.text.contains("Retry-After: 1\r\n"))

            server.release()
            try await held.receive(through: "held")
            other.send(post("Content-Length: 5", "again"))
            try await other.receive(through: "again")
            #expect(server.requests.count == 3)
        }
    }

    @Test func largeBodiesShareABudgetThatSmallOnesIgnore() async throws {
        try await withServer(limits { ($0.totalBodyBytes, $0.smallBodyBytes) = (10, 2) }) { server, loop in
            func status(ofBody body: String) async throws -> [Int] {
                let request = post("Connection: close\r\nContent-Length: \(body.count)", body)
                let client = try await RawClient(server, on: loop, sending: request)
                try await client.receiveToEnd()
                return client.statuses
            }
            let held = try await RawClient(server, on: loop)
            held.send(post("Content-Length: 10", "0123456789", to: "/?hold"))
            try await wait { !server.requests.isEmpty }
            #expect(try await status(ofBody: "abc") == [503])
            #expect(try await status(ofBody: "ab") == [200])

            server.release()
            held.send(post("Content-Length: 10", "01234"))
            held.connection.finishWriting()
            try await held.receiveToEnd()
            #expect(try await status(ofBody: "0123456789") == [200])
            #expect(try await status(ofBody: "0123456789a") == [503])
        }
    }

    @Test func readingPausesBehindARequestThatIsBeingHandled() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/?hold"))
            for _ in 0..<50 {
                client.send(post("Content-Length: \(TestServer.largeBody.count)", to: "/moved"))
                client.connection.write(TestServer.largeBody)
            }
            client.send(get("/last"))
            var counts: [Int] = []
            try await wait {
                counts.append(client.connection.sentByteCount)
                return counts.count > 50 && Set(counts.suffix(50)).count == 1
            }
            #expect(client.connection.queuedByteCount > 0)
            server.release()
            try await client.receive(through: "last")
            #expect(client.statuses.count == 52)
        }
    }

    @Test func aClientThatReadsNothingStopsBeingServedAndIsDropped() async throws {
        try await withServer(limits { $0.stalledWriteTimeout = brief }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: String(repeating: get("/large"), count: 100))
            client.connection.pauseReading()
            try await wait { !server.requests.isEmpty }
            try await wait { await server.server.connectionCount == 0 }
            #expect(server.requests.count < 100)
        }
    }

    @Test func backedUpRepliesAllArriveEvenAfterAHalfClose() async throws {
        try await withServer { server, loop in
            let requests = String(repeating: get("/large"), count: 30) + get("/last")
            let client = try await RawClient(server, on: loop, sending: requests)
            client.connection.finishWriting()
            try await client.receiveToEnd()
            #expect(client.received.count > 30_000_000 && client.received.suffix(4) == "last".bytes[...])
        }
    }
}
