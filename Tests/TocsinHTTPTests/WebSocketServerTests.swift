import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP

@Suite(.timeLimit(.minutes(1)))
struct WebSocketServerTests {
    /// The key is the example of RFC 6455.
    private let handshake = get(
        "/socket",
        "Upgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            + "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n")

    @Test func aSocketCarriesFramesAndClosesByHandshake() async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: handshake)
            client.connection.write(clientFrame(0x81, "ignored".bytes) + clientFrame(0x89, "early".bytes))
            let stream = try await server.nextStream()
            try await client.receive(through: "early")
            #expect(client.statuses == [101] && client.text.contains("Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"))
            stream.write(WebSocketFrame.text("hi".bytes))
            stream.finish()
            let expected: [UInt8] = [0x8A, 5] + "early".bytes + [0x81, 2, 104, 105, 0x88, 2, 3, 232]
            try await wait { client.frames == expected }
            client.connection.write(clientFrame(0x88, [3, 232]))
            try await client.receiveToEnd()
            #expect(client.frames == expected && server.closedStreamCount == 1)
        }
    }

    @Test(
        arguments: [(clientFrame(0x88, [15, 160]), [15, 160]), ([0x81, 1, 65], [3, 234])] as [([UInt8], [UInt8])])
    func aCloseIsEchoedAndAnUnmaskedFrameRefused(frame: [UInt8], code: [UInt8]) async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: handshake)
            _ = try await server.nextStream()
            client.connection.write(frame)
            try await client.receiveToEnd()
            #expect(client.frames.first == 0x88 && client.frames.dropFirst(2).starts(with: code))
            #expect(server.closedStreamCount == 1)
        }
    }

    @Test func aClientThatIgnoresTheCloseIsCutOff() async throws {
        try await withServer(limits { $0.lingerTimeout = .milliseconds(40) }) { server, loop in
            let client = try await RawClient(server, on: loop, sending: handshake)
            try await server.nextStream().finish()
            try await client.receiveToEnd()
        }
    }

    @Test(arguments: [
        ("Version: 13", "Version: 8", 426), ("dGhl", "", 400), ("Upgrade: WebSocket\r\n", "", 400),
        (", Upgrade", "", 400), ("GET", "POST", 400), ("HTTP/1.1", "HTTP/1.0", 400),
    ])
    func aBadHandshakeIsRefusedAndItsStreamClosed(good: String, bad: String, status: Int) async throws {
        try await withServer { server, loop in
            let client = try await RawClient(server, on: loop, sending: handshake.replacing(good, with: bad))
            try await client.receiveToEnd()
            #expect(client.statuses == [status] && client.body.contains("websocket"))
            try await wait { server.closedStreamCount == 1 }
        }
    }
}

extension RawClient {
    fileprivate var frames: [UInt8] {
        received.firstRange(of: "\r\n\r\n".bytes).map { Array(received[$0.upperBound...]) } ?? []
    }
}
