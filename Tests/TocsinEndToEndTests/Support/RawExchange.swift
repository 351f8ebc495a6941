import TocsinEventLoop
import TocsinHarness

/// Sends bytes that no HTTP client would.
@CoreActor
final class RawExchange {
    private var received: [UInt8] = []
    private var failure: SocketError?
    private var hasEnded = false

    /// Returns all that the server sent before it closed the connection of its own accord.
    static func reply(to bytes: some Sequence<UInt8>, from address: HostPort) async throws -> String {
        let exchange = RawExchange()
        exchange.start(Array(bytes), to: address)
        try await Wait.until("\(address) closes the connection") { exchange.hasEnded }
        if let failure = exchange.failure { throw failure }
        return String(decoding: exchange.received, as: UTF8.self)
    }

    private func start(_ bytes: [UInt8], to address: HostPort) {
        TCPConnection.connect(to: address, loop: CoreActor.loop, timeout: Wait.patience) { result in
            switch result {
            case .success(let connection):
                connection.write(bytes)
                connection.startReading { bytes in
                    self.received += bytes.withUnsafeBufferPointer { Array($0) }
                } onEnd: { _ in
                    connection.close()
                    self.hasEnded = true
                }
            case .failure(let error):
                self.failure = error
                self.hasEnded = true
            }
        }
    }
}
