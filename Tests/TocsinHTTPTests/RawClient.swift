import Foundation
import Testing
import TocsinEventLoop

/// A client that sends exactly the bytes it is given.
final class RawClient {
    let connection: TCPConnection
    private(set) var received: [UInt8] = []
    private(set) var hasEnded = false
    private(set) var error: SocketError?

    init(_ server: TestServer, on loop: EventLoop, sending text: String = "") async throws {
        var result: Result<TCPConnection, SocketError>?
        TCPConnection.connect(to: server.address, loop: loop, timeout: .seconds(20)) { result = $0 }
        try await wait { result != nil }
        connection = try #require(result).get()
        connection.startReading(
            onData: { self.received.append(copying: $0) },
            onEnd: {
                self.hasEnded = true
                self.error = $0
            }
        )
        send(text)
    }

    var text: String { String(decoding: received, as: UTF8.self) }

    /// What follows the first reply's headers.
    var body: String { text.components(separatedBy: "\r\n\r\n").dropFirst().joined(separator: "\r\n\r\n") }

    var statuses: [Int] { text.components(separatedBy: "HTTP/1.1 ").dropFirst().compactMap { Int($0.prefix(3)) } }

    func send(_ text: String) {
        connection.write(text.bytes)
    }

    func receive(through suffix: String, file: String = #fileID, line: Int = #line) async throws {
        try await wait(file: file, line: line) { received.suffix(suffix.utf8.count).elementsEqual(suffix.utf8) }
    }

    func receiveToEnd(file: String = #fileID, line: Int = #line) async throws {
        try await wait(file: file, line: line) { hasEnded }
    }
}
