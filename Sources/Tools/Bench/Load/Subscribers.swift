import TocsinEventLoop

/// Open streams. Those that read tell the ledger of every marker that they get.
@CoreActor
final class Subscribers {
    /// More at once could overflow a server's queue of connections.
    private static let openingLimit = 128

    private(set) var openCount = 0
    /// Why each reading stream that has ended did so.
    private(set) var endings: [String] = []

    private let ledger: Ledger
    private var connections: [TCPConnection] = []
    private var isClosed = false

    init(ledger: Ledger) {
        self.ledger = ledger
    }

    /// Streams beyond the ledger's readers stop reading once they are open.
    func open(_ requests: [Request], at endpoints: [Endpoint], timeoutMilliseconds: Int) async throws {
        var (dialled, lastDialAt) = (0, Nanoseconds.now)
        try await poll {
            if let cause = endings.first { throw BenchError("cannot open stream \(openCount + 1): \(cause)") }
            while dialled < min(requests.count, openCount + Self.openingLimit) {
                open(requests[dialled], at: endpoints[dialled % endpoints.count], as: dialled)
                (dialled, lastDialAt) = (dialled + 1, .now)
            }
            guard .now - lastDialAt < timeoutMilliseconds * .millisecond else {
                throw BenchError("only \(openCount) of \(requests.count) streams opened in time")
            }
            return openCount == requests.count
        }
    }

    func close() {
        isClosed = true
        for connection in connections { connection.close() }
        connections = []
    }

    private func open(_ request: Request, at endpoint: Endpoint, as reader: Int) {
        endpoint.connect { result in
            switch result {
            case .failure(let error): self.endings.append(error.description)
            case .success(let connection):
                guard !self.isClosed else { return connection.close() }
                self.connections.append(connection)
                self.follow(connection, as: reader)
                connection.write(request.bytes(around: endpoint.hostHeader))
            }
        }
    }

    private func follow(_ connection: TCPConnection, as reader: Int) {
        var (http, scanner, isOpen, refusal) = (HTTPReader(), MarkerScanner(), false, [UInt8]())
        let ledger = ledger
        func end(_ cause: String) {
            connection.close()
            endings.append(cause)
        }
        connection.startReading(
            onData: { bytes in
                var index = 0
                let now = Nanoseconds.now
                do {
                    let hasEnded = try http.read(bytes, at: &index) { status, piece in
                        guard status == 200 else { return refusal.append(copying: piece.extracting(first: 300)) }
                        if !isOpen { (isOpen, self.openCount) = (true, self.openCount + 1) }
                        guard reader < ledger.readerCount else { return connection.pauseReading() }
                        scanner.scan(piece) { ledger.arrived($0, at: reader, time: now) }
                    }
                    guard hasEnded || refusal.count >= 300 else { return }
                    end(isOpen ? "the server ended it" : "\(http.number) \(String(decoding: refusal, as: UTF8.self))")
                } catch {
                    end("\(error)")
                }
            }, onEnd: { end($0?.description ?? "the server closed the connection") })
    }
}
