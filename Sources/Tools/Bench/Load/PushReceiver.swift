import TocsinEventLoop

/// Answers webhooks. A push to a path that begins with `/7/` is a delivery to the tracker's reader 7.
@CoreActor
package final class PushReceiver {
    private static let answer = Array("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".utf8)
    private static let connectionLimit = 8_192

    package private(set) var address: HostPort
    var tracker: DeliveryTracker?

    private var listener: TCPListener?
    private var connections: [ObjectIdentifier: TCPConnection] = [:]

    /// With port 0, the kernel picks a free port.
    package init(at address: HostPort) throws {
        self.address = address
        let listener = try TCPListener(loop: CoreActor.loop, address: address) { self.serve($0) }
        self.listener = listener
        self.address.port = listener.localAddress.port
    }

    package func close() {
        listener?.close()
        for connection in connections.values { connection.close() }
        connections = [:]
    }

    private func serve(_ connection: TCPConnection) {
        guard connections.count < Self.connectionLimit else { return connection.close() }
        connections[ObjectIdentifier(connection)] = connection
        var http = HTTPReader()
        var scanner = MarkerScanner()
        func end() {
            connections.removeValue(forKey: ObjectIdentifier(connection))?.close()
        }
        connection.startReading(
            onData: { bytes in
                var index = 0
                let now = Nanoseconds.now
                while index < bytes.count {
                    let isComplete = try? http.read(bytes, at: &index) { device, piece in
                        guard let tracker = self.tracker, device < tracker.readerCount else { return }
                        tracker.read(piece, with: &scanner, at: device, time: now)
                    }
                    guard let isComplete, connection.queuedByteCount < 64 * 1_024 else { return end() }
                    if isComplete { connection.write(Self.answer) }
                }
            }, onEnd: { _ in end() })
    }
}
