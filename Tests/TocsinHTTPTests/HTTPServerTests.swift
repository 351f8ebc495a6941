import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP

@Suite(.timeLimit(.minutes(1)))
struct HTTPServerTests {
    @Test func aConnectionServesRequestsUntilOneAsksToClose() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/one"))
            try await client.receive(through: "one")
            client.send(get("/two", "Connection: close\r\n") + get("/three"))
            try await client.receiveToEnd()
            #expect(client.statuses == [200, 200] && client.text.hasSuffix("Connection: close\r\n\r\ntwo"))
            #expect(server.requests.map(\.remoteHost) == ["127.0.0.1", "127.0.0.1"])
        }
    }

    @Test func anOldClientIsKeptOnlyOnRequest() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop)
            client.send("GET /one HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
            try await client.receive(through: "Connection: keep-alive\r\n\r\none")
            client.send("GET /two HTTP/1.0\r\n\r\n")
            try await client.receiveToEnd()
            #expect(client.text.hasSuffix("two"))
        }
    }

    @Test func pipelinedRequestsAreHandledOneAtATimeAndBeforeALaterError() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/one?hold") + get("/two") + get("bad"))
            try await wait { !server.requests.isEmpty }
            #expect(server.requests.count == 1 && client.received.isEmpty)
            server.release()
            try await client.receiveToEnd()
            #expect(client.statuses == [200, 200, 400] && client.body.hasPrefix("one"))
        }
    }

    @Test func continueIsSentOnlyForABodyThatFits() async throws {
        try await withServer(limits { $0.bodyBytes = 2 }) { server, loop in
            let client = try await RawClient(server, on: loop)
            client.send(post("Expect: 100-continue\r\nContent-Length: 2"))
            try await client.receive(through: "HTTP/1.1 100 Continue\r\n\r\n")
            client.send("hi" + post("Expect: 100-continue\r\nContent-Length: 3"))
            try await client.receiveToEnd()
            #expect(client.statuses == [100, 200, 413])
        }
    }

    @Test func aClientThatHalfClosesStillGetsItsReplies() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop)
            client.send(get("/one?hold") + get("/two") + post("Content-Length: 9", "short"))
            client.connection.finishWriting()
            try await wait { !server.requests.isEmpty }
            server.release()
            try await client.receiveToEnd()
            #expect(client.statuses == [200, 200, 400] && client.text.hasSuffix("incomplete_request"))
        }
    }

    @Test func aClientThatSendsEverythingBeforeReadingSeesAnEarlyRefusal() async throws {
        try await withServer(limits { $0.lingerTimeout = .seconds(60) }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: post("Content-Length: 20000000"))
            client.connection.pauseReading()
            for _ in 0..<20 { client.connection.write(TestServer.largeBody) }
            try await wait { client.connection.queuedByteCount == 0 }
            client.connection.resumeReading()
            try await client.receiveToEnd()
            #expect(client.statuses == [413] && client.error == nil)
        }
    }

    @Test func aPortInUseIsAnError() async throws {
        try await withServer { server, _ in
            let error = await #expect(throws: SocketError.self) { try await server.server.listen(on: server.address) }
            #expect(error?.description.contains("in use") == true)
        }
    }

    @Test func shutdownAnswersWhatHasBegunAndClosesTheRest() async throws {
        try await withServer { server, loop in
            let idle = try await RawClient(server, on: loop, sending: get("/idle"))
            let listener = try await RawClient(server, on: loop, sending: get("/stream"))
            let handled = try await RawClient(server, on: loop, sending: get("/held?hold"))
            let sending = try await RawClient(server, on: loop)
            sending.send(post("Expect: 100-continue\r\nContent-Length: 4"))
            try await wait { server.requests.count == 3 && sending.statuses == [100] }

            let shutdown = Task { await server.server.shutDown(grace: .seconds(600)) }
            try await idle.receiveToEnd()
            try await listener.receiveToEnd()
            #expect(listener.body == "0\r\n\r\n" && !handled.hasEnded)

            server.release()
            sending.send("held")
            for client in [handled, sending] {
                try await client.receiveToEnd()
                #expect(client.text.hasSuffix("Connection: close\r\n\r\nheld"))
                client.connection.close()
            }
            await shutdown.value
            #expect(server.closedStreamCount == 1)
        }
    }

    @Test func shutdownAnswersARequestThatWasOnItsWay() async throws {
        try await withServer(limits { $0.lastRequestTimeout = .seconds(600) }) { server, loop in
            let idle = try await RawClient(server, on: loop, sending: get("/first"))
            let listener = try await RawClient(server, on: loop, sending: get("/stream"))
            try await idle.receive(through: "first")
            _ = try await server.nextStream()
            let shutdown = Task { await server.server.shutDown(grace: .seconds(600)) }
            try await listener.receiveToEnd()
            idle.send(get("/late"))
            try await idle.receiveToEnd()
            #expect(idle.text.hasSuffix("Connection: close\r\n\r\nlate"))
            idle.connection.close()
            await shutdown.value
        }
    }

    @Test func aLineBreakAfterABodyEndsTheConnectionWithoutARefusal() async throws {
        try await withServer { server, loop in
            let together = try await RawClient(server, on: loop, sending: post("Content-Length: 2", "hi\r\n"))
            let apart = try await RawClient(server, on: loop, sending: post("Content-Length: 2", "hi"))
            try await apart.receive(through: "hi")
            apart.send("\r\n")
            for client in [together, apart] { try await client.receiveToEnd() }
            #expect(
                together.statuses == [200] && together.text.contains("Connection: close") && apart.statuses == [200])
        }
    }

    @Test func shutdownCutsOffWhatOutlastsTheGrace() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/stream?hold"))
            try await wait { !server.requests.isEmpty }
            await server.server.shutDown(grace: .milliseconds(10))
            try await client.receiveToEnd()
            #expect(client.received.isEmpty)
            server.release()
            try await wait { server.closedStreamCount == 1 }
        }
    }
}
