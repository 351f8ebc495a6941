import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP

@Suite(.timeLimit(.minutes(1)))
struct ResponseStreamTests {
    @Test func theWritesOfOneTurnMakeOneChunk() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/stream"))
            let stream = try await server.nextStream()
            server.loop.execute {
                for piece in ["hello", "", ", world"] { stream.write(piece.bytes) }
                #expect(stream.backlogByteCount == 12)
            }
            try await client.receive(through: "world\r\n")
            stream.write("!".bytes)
            stream.finish()
            stream.write("too late".bytes)
            try await client.receiveToEnd()
            #expect(client.body == "c\r\nhello, world\r\n1\r\n!\r\n0\r\n\r\n")
            #expect(server.closedStreamCount == 1)
        }
    }

    @Test func anOldClientGetsNoChunks() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: "GET /stream HTTP/1.0\r\n\r\n")
            let stream = try await server.nextStream()
            stream.write("plain".bytes)
            stream.finish()
            try await client.receiveToEnd()
            #expect(client.body == "plain" && !client.text.contains("chunked"))
        }
    }

    @Test func theOwnerHearsOfAClientThatLeaves() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/stream"))
            let stream = try await server.nextStream()
            client.connection.close()
            try await wait { server.closedStreamCount == 1 }
            stream.write("nobody".bytes)
            await withCheckedContinuation { continuation in stream.onClose { continuation.resume() } }
            #expect(server.closedStreamCount == 1 && stream.backlogByteCount == 0)
        }
    }

    @Test func theOwnerHearsOfAClientThatLeftBeforeTheStreamOpened() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/stream?hold"))
            try await wait { !server.requests.isEmpty }
            client.connection.close()
            server.release()
            try await wait { server.closedStreamCount == 1 }
        }
    }

    @Test func headOpensAStreamThatIsAlreadyClosed() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: "HEAD /stream HTTP/1.1\r\nHost: a\r\n\r\n")
            try await server.nextStream().write("unseen".bytes)
            try await client.receiveToEnd()
            try await wait { server.closedStreamCount == 1 }
            #expect(client.text.contains("text/event-stream") && client.body.isEmpty)
        }
    }

    @Test func aWriterThatWaitsForDrainCanSendMoreThanTheBacklogLimit() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: "GET /stream HTTP/1.0\r\n\r\n")
            let stream = try await server.nextStream()
            for _ in 0..<5 {
                await withCheckedContinuation { continuation in stream.onDrain { continuation.resume() } }
                #expect(stream.backlogByteCount == 0)
                for _ in 0..<6 { stream.write(TestServer.largeBody) }
            }
            stream.finish()
            try await client.receiveToEnd()
            #expect(client.received.count - client.received.prefix { $0 != UInt8(ascii: "x") }.count > 30_000_000)
        }
    }

    @Test(arguments: [100, 101])
    func theBacklogLimitAdmitsItsOwnValueAndNoMore(byteCount: Int) async throws {
        try await withServer(limits { $0.streamBacklogBytes = 100 }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: get("/stream"))
            let stream = try await server.nextStream()
            try await client.receive(through: "\r\n\r\n")
            stream.write([UInt8](repeating: 1, count: byteCount))
            stream.finish()
            try await client.receiveToEnd()
            #expect(client.text.hasSuffix("0\r\n\r\n") == (byteCount == 100))
        }
    }

    @Test func aListenerThatFallsTooFarBehindIsDropped() async throws {
        try await withServer { server, loop in
            try await RawClient(server, on: loop, sending: get("/stream")).connection.pauseReading()
            let stream = try await server.nextStream()
            try await wait {
                stream.write(TestServer.largeBody)
                return server.closedStreamCount == 1
            }
        }
    }

    @Test func aListenerThatStandsStillIsDropped() async throws {
        let limits = limits { ($0.stalledWriteTimeout, $0.streamBacklogBytes) = (.milliseconds(40), 100_000_000) }
        try await withServer(limits) { server, loop in
            try await RawClient(server, on: loop, sending: get("/stream")).connection.pauseReading()
            let stream = try await server.nextStream()
            for _ in 0..<50 { stream.write(TestServer.largeBody) }
            try await wait { server.closedStreamCount == 1 }
        }
    }
}
