import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP

private func withClient(_ body: @Sendable (TestServer, HTTPClient) async throws -> Void) async throws {
    try await withServer { server, loop in
        let client = try HTTPClient(loop: loop)
        defer { client.close() }
        try await body(server, client)
    }
}

extension TestServer {
    fileprivate func request(_ method: String, _ path: String, body: [UInt8] = []) -> OutgoingRequest {
        OutgoingRequest(method: method, url: "http://\(address)\(path)", body: body, timeout: .seconds(30))
    }
}

extension HTTPClient {
    fileprivate func failure(of request: OutgoingRequest) async -> HTTPClientError? {
        do {
            _ = try await send(request)
            return nil
        } catch {
            return error
        }
    }
}

@Suite(.timeLimit(.minutes(1)))
struct HTTPClientTests {
    @Test func everyMethodTravelsOverOnePooledConnection() async throws {
        try await withClient { server, client in
            let exchanges = [("GET", ""), ("POST", "a\0b"), ("HEAD", ""), ("PUT", ""), ("DELETE", ""), ("PATCH", "c")]
            for (method, body) in exchanges {
                let response = try await client.send(server.request(method, "/", body: body.bytes))
                #expect(response.status == 200 && response.body == body.bytes)
                #expect(response.headers["content-length"] == "\(body.utf8.count)")
            }
            #expect(server.requests.map(\.method) == exchanges.map(\.0))
            #expect(await server.server.connectionCount == 1)
        }
    }

    @Test func onlyTheCallersHeadersAreSentAndNoneCanBeInjected() async throws {
        try await withClient { server, client in
            var request = server.request("POST", "/moved", body: TestServer.largeBody)
            request.headers = [("A", "b\r\nC: d"), ("Empty", ""), ("Content-Length", "1"), ("Expect", "100-continue")]
            _ = try await client.send(request)
            let seen = try #require(server.requests.first)
            let values = ["a", "c", "empty", "expect", "content-type"].map { seen.headers[$0] }
            #expect(values == ["b  C: d", nil, "", nil, nil])
            #expect(seen.body.count == TestServer.largeBody.count)

            request.headers = [("A\r\nC", "d")]
            #expect(await client.failure(of: request) != nil)
            #expect(await client.failure(of: server.request("GET / HTTP/1.1\r\n", "/")) != nil)
        }
    }

    @Test func aRedirectIsReturnedAndNotFollowed() async throws {
        try await withClient { server, client in
            let response = try await client.send(server.request("GET", "/moved"))
            #expect(response.status == 302 && response.headers["Location"] == "/elsewhere")
            #expect(server.requests.count == 1)
        }
    }

    @Test(arguments: [0, 999_999, 1_000_000])
    func aBodyIsCutAtTheLimit(limit: Int) async throws {
        try await withClient { server, client in
            var request = server.request("GET", "/large")
            request.responseByteLimit = limit
            let response = try await client.send(request)
            #expect(response.status == 200 && response.body.count == limit)
        }
    }

    @Test func concurrentRequestsGetTheirOwnReplies() async throws {
        try await withClient { server, client in
            var bodies: [Int: [UInt8]] = [:]
            for number in 0..<50 {
                client.send(server.request("GET", "/\(number)")) { bodies[number] = (try? $0.get().body) ?? [] }
            }
            try await wait { bodies.count == 50 }
            #expect(bodies.allSatisfy { $0.value == "\($0.key)".bytes })
        }
    }

    @Test func aSlowServerTimesOut() async throws {
        try await withClient { server, client in
            var request = server.request("GET", "/?hold")
            request.timeout = .milliseconds(30)
            #expect(await client.failure(of: request)?.isTimeout == true)
            server.release()
        }
    }

    @Test func aRequestTimesOutWhileItWaitsForASharedConnection() async throws {
        try await withServer { _, loop in
            var accepted: [TCPConnection] = []
            let silent = try TCPListener(loop: loop, address: HostPort(host: "127.0.0.1", port: 0)) {
                accepted.append($0)
            }
            let client = try HTTPClient(loop: loop, sharesConnections: true)
            var request = OutgoingRequest(
                method: "GET", url: "https://\(silent.localAddress)/", timeout: .seconds(30),
                connectTimeout: .seconds(30))
            var isFirstOver = false
            client.send(request) { _ in isFirstOver = true }
            request.timeout = .milliseconds(30)
            #expect(await client.failure(of: request)?.isTimeout == true)
            #expect(!isFirstOver && accepted.count <= 1)
            client.close()
            silent.close()
            for connection in accepted { connection.close() }
        }
    }

    @Test func anErrorNamesTheHostAndNoSecret() async throws {
        try await withServer { server, loop in
            let client = try HTTPClient(loop: loop)
            defer { client.close() }
            // A connected socket holds a port on which nothing listens.
            let closed = try await RawClient(server, on: loop).connection.localAddress
            let url = "http://user:secret@\(closed)/secret?secret"
            let error = await client.failure(of: OutgoingRequest(method: "GET", url: url, timeout: .seconds(30)))
            #expect(error?.isConnectionRefused == true)
            #expect(error?.description == "the request to \(closed) failed: connection refused")
        }
    }

    @Test func anotherSchemeIsNeverDialled() async throws {
        try await withClient { server, client in
            let request = OutgoingRequest(method: "GET", url: "ftp://\(server.address)/secret", timeout: .seconds(30))
            #expect(await client.failure(of: request)?.description.contains("secret") == false)
            #expect(await server.server.connectionCount == 0)
        }
    }

    @Test func closingFailsWhatIsInProgressAndWhatFollows() async throws {
        try await withClient { server, client in
            var results: [Bool] = []
            client.send(server.request("GET", "/?hold")) { results.append((try? $0.get()) != nil) }
            client.send(server.request("GET", "/")) {
                results.append((try? $0.get()) != nil)
                client.close()
            }
            try await wait { results.count == 2 }
            #expect(results == [true, false])
            #expect(await client.failure(of: server.request("GET", "/")) != nil)
            server.release()
        }
    }

    @Test func aStreamedReplyArrivesPieceByPiece() async throws {
        try await withClient { server, client in
            var events: [String] = []
            var request = server.request("GET", "/stream")
            (request.timeout, request.responseByteLimit) = (.zero, 1)
            client.stream(
                request,
                onHead: { events.append("\($0) \($1["content-type"] ?? "")") },
                onData: { events.append(String(decoding: $0, as: UTF8.self)) },
                completion: { events.append($0?.description ?? "end") }
            )
            let stream = try await server.nextStream()
            try await wait { events.count == 1 }
            stream.write("one".bytes)
            try await wait { events.count == 2 }
            stream.write("two".bytes)
            stream.finish()
            try await wait { events.count == 4 }
            #expect(events == ["200 text/event-stream", "one", "two", "end"])
        }
    }

    @Test func aStreamCanBeCancelledFromItsOwnCallback() async throws {
        try await withClient { server, client in
            var reading: HTTPClient.Cancellable?
            reading = client.stream(
                server.request("GET", "/stream"),
                onHead: { _, _ in reading?.cancel() },
                onData: { _ in Issue.record("data arrived after the cancellation") },
                completion: { _ in Issue.record("a cancelled request completed") }
            )
            try await server.nextStream().write("unseen".bytes)
            try await wait { server.closedStreamCount == 1 }
            reading?.cancel()
        }
    }

    @Test func aMissingCAFileIsNamedAtOnce() async throws {
        try await withServer { _, loop in
            let error = #expect(throws: HTTPClientError.self) { try HTTPClient(loop: loop, caFile: "/missing/ca.pem") }
            #expect(error?.description == "cannot read the CA file /missing/ca.pem: No such file or directory")
        }
    }
}
