import Glibc
import Testing
import TocsinEventLoop

private let anyPort = HostPort(host: "127.0.0.1", port: 0)

/// A connection, and all that it has been told.
private final class Endpoint {
    let connection: TCPConnection
    var received: [UInt8] = []
    var readCount = 0
    var ends: [SocketError?] = []

    init(_ connection: TCPConnection) {
        self.connection = connection
        connection.startReading(
            onData: {
                self.received.append(copying: $0)
                self.readCount += 1
            },
            onEnd: { self.ends.append($0) }
        )
    }
}

private func dial(_ address: HostPort, on loop: EventLoop) async throws -> Endpoint {
    var result: Result<Endpoint, SocketError>?
    TCPConnection.connect(to: address, loop: loop, timeout: .seconds(20)) { result = $0.map(Endpoint.init) }
    try await loop.wait { result != nil }
    return try #require(result).get()
}

private func pair(on loop: EventLoop) async throws -> (client: Endpoint, server: Endpoint) {
    var server: Endpoint?
    let listener = try TCPListener(loop: loop, address: anyPort) { server = Endpoint($0) }
    defer { listener.close() }
    let client = try await dial(listener.localAddress, on: loop)
    try await loop.wait { server != nil }
    return (client, try #require(server))
}

@Suite(.timeLimit(.minutes(1)))
struct TCPTests {
    @Test func theWritesOfOneTurnArriveTogether() async throws {
        try await onLoop { loop in
            let (client, server) = try await pair(on: loop)
            #expect(client.connection.localAddress == server.connection.remoteAddress)
            for byte in UInt8(0)..<100 { client.connection.write([byte]) }
            #expect(client.connection.queuedByteCount == 100)
            try await loop.wait { server.received.count == 100 }
            #expect(server.received == Array(0..<100))
            #expect(server.readCount == 1)
        }
    }

    @Test func aPausedReaderHoldsBackTheWriterAndLosesNothing() async throws {
        try await onLoop { loop in
            let (client, server) = try await pair(on: loop)
            var drainCount = 0
            client.connection.onDrain = { drainCount += 1 }
            server.connection.pauseReading()
            // More pieces than one system call takes, and more bytes than the kernel holds.
            let pieces = (0..<3_000).map { [UInt8](repeating: UInt8($0 % 251), count: 7_001) }
            for piece in pieces { client.connection.write(piece) }
            try await loop.wait { client.connection.sentByteCount > 0 }
            client.connection.write([1, 2, 3])
            #expect(client.connection.queuedByteCount > 3 && drainCount == 0 && server.received.isEmpty)

            server.connection.resumeReading()
            let expected = pieces.reduce(into: []) { $0 += $1 } + [1, 2, 3]
            try await loop.wait { server.received.count == expected.count }
            #expect(memcmp(server.received, expected, expected.count) == 0)
            #expect(client.connection.queuedByteCount == 0 && drainCount == 1)
        }
    }

    @Test func aPeerThatFinishedSendingCanStillBeAnswered() async throws {
        try await onLoop { loop in
            let (client, server) = try await pair(on: loop)
            client.connection.write([1])
            client.connection.finishWriting()
            try await loop.wait { !server.ends.isEmpty }
            server.connection.write([2])
            server.connection.closeAfterWriting()
            try await loop.wait { !client.ends.isEmpty }
            #expect(server.received == [1] && client.received == [2])
            #expect((server.ends + client.ends).map { $0 == nil } == [true, true])
        }
    }

    @Test func closingAfterWritingDeliversEverythingDespiteUnreadInput() async throws {
        try await onLoop { loop in
            let (client, server) = try await pair(on: loop)
            server.connection.pauseReading()
            client.connection.write([UInt8](repeating: 1, count: 100_000))
            server.connection.write([UInt8](repeating: 2, count: 10_000_000))
            server.connection.closeAfterWriting()
            try await loop.wait { !client.ends.isEmpty }
            #expect(client.received.count == 10_000_000 && client.ends[0] == nil)
            #expect(server.received.isEmpty && server.ends.isEmpty)
        }
    }

    @Test func writingToAClosedPeerIsReported() async throws {
        try await onLoop { loop in
            let (client, server) = try await pair(on: loop)
            server.connection.close()
            server.connection.close()
            try await loop.wait {
                client.connection.write([1])
                return client.ends.contains { $0 != nil }
            }
            #expect(server.ends.isEmpty && server.received.isEmpty)
        }
    }

    @Test func aPortInUseIsNamed() async throws {
        try await onLoop { loop in
            let first = try TCPListener(loop: loop, address: HostPort(host: "localhost", port: 0)) { $0.close() }
            let address = first.localAddress
            let error = #expect(throws: SocketError.self) { try TCPListener(loop: loop, address: address) { _ in } }
            #expect(error?.description.contains("in use") == true)
            #expect(error?.description == "cannot listen on 127.0.0.1:\(address.port): address already in use")
        }
    }

    @Test func aClosedPortRefuses() async throws {
        try await onLoop { loop in
            // An accepted connection keeps the port from being given to another test.
            let (_, server) = try await pair(on: loop)
            do {
                _ = try await dial(server.connection.localAddress, on: loop)
                Issue.record("the connection was accepted")
            } catch let error as SocketError {
                #expect(error.isConnectionRefused)
            }
        }
    }

    @Test func aDialThatGetsNoAnswerTimesOut() async throws {
        try await onLoop { loop in
            // The kernel ignores new connections to a socket whose accept queue is full.
            let descriptor = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
            defer { close(descriptor) }
            var address = sockaddr_in()
            address.sin_family = sa_family_t(AF_INET)
            address.sin_addr.s_addr = inet_addr("127.0.0.1")
            var length = socklen_t(MemoryLayout<sockaddr_in>.size)
            withUnsafeMutablePointer(to: &address) {
                $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                    _ = (bind(descriptor, $0, length), listen(descriptor, 0), getsockname(descriptor, $0, &length))
                }
            }
            let target = HostPort(host: "127.0.0.1", port: UInt16(bigEndian: address.sin_port))
            var failure: SocketError?
            try await loop.wait {
                TCPConnection.connect(to: target, loop: loop, timeout: .milliseconds(20)) {
                    if case .failure(let error) = $0 { failure = error }
                }
                return failure != nil
            }
            #expect(failure?.description == "cannot connect to \(target): connection timed out")
        }
    }

    @Test func namesResolveToNumericAddresses() async throws {
        try await onLoop { loop in
            let numeric = HostPort(host: "127.0.0.1", port: 9)
            let unchanged = try await loop.resolve(numeric)
            let named = try await loop.resolve(HostPort(host: "localhost", port: 9))
            #expect(unchanged == [numeric] && named.contains(numeric))
            await #expect(throws: SocketError.self) { try await loop.resolve(HostPort(host: "", port: 9)) }
        }
    }

    @Test func aListenerOutlivesDescriptorExhaustion() async {
        // The limit applies to a whole process, so this test gets its own.
        await #expect(processExitsWith: .success) {
            try await onLoop { loop in
                var acceptedCount = 0
                let listener = try TCPListener(loop: loop, address: anyPort) { _ in acceptedCount += 1 }
                var limit = rlimit(rlim_cur: 128, rlim_max: 128)
                setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
                var hoard = Array(sequence(state: ()) { _ in Optional(dup(0)).flatMap { $0 < 0 ? nil : $0 } })
                close(hoard.removeLast())
                let dropped = try await dial(listener.localAddress, on: loop)
                try await loop.wait { !dropped.ends.isEmpty }
                #expect(acceptedCount == 0)

                for descriptor in hoard { close(descriptor) }
                _ = try await dial(listener.localAddress, on: loop)
                try await loop.wait { acceptedCount == 1 }
            }
        }
    }
}
