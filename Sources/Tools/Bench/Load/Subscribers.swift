import TocsinEventLoop
import TocsinHarness

/// Open streams. Those that read tell the tracker of every marker that they get.
@CoreActor
final class Subscribers {
    /// More at once could overflow a server's queue of connections.
    private static let openingLimit = 128

    private(set) var openCount = 0
    /// Why each reading stream that has ended did so.
    private(set) var endings: [String] = []

    private let tracker: DeliveryTracker
    private var connections: [TCPConnection] = []
    private var isClosed = false

    init(tracker: DeliveryTracker) {
        self.tracker = tracker
    }

    /// Streams beyond the tracker's readers stop reading once they are open.
    func open(_ requests: [Request], at endpoints: [Endpoint], timeoutMilliseconds: Int) async throws {
        var dialled = 0
        var lastDialAt = Nanoseconds.now
        try await poll {
            if let cause = endings.first { throw ToolError("cannot open stream \(openCount + 1): \(cause)") }
            while dialled < min(requests.count, openCount + Self.openingLimit) {
                open(requests[dialled], at: endpoints[dialled % endpoints.count], as: dialled)
                dialled += 1
                lastDialAt = .now
            }
            guard .now - lastDialAt < timeoutMilliseconds * .millisecond else {
                throw ToolError("only \(openCount) of \(requests.count) streams opened in time")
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
        var http = HTTPReader()
        var scanner = MarkerScanner()
        var isOpen = false
        var refusal = [UInt8]()
        let tracker = tracker
        let isReading = reader < tracker.readerCount
        func end(_ cause: String) {
            connection.close()
            endings.append(cause)
        }
        connection.startReading(
            onData: { bytes in
                var index = 0
                var hasBody = false
                let now = Nanoseconds.now
                do {
                    let hasEnded = try http.read(bytes, at: &index) { status, piece in
                        guard status == 200 else { return refusal.append(copying: piece.extracting(first: 300)) }
                        hasBody = true
                        if isReading { tracker.read(piece, with: &scanner, at: reader, time: now) }
                    }
                    // Nchan sends nothing after its head until there is a message.
                    if !isOpen, hasBody || http.isBodyEndless {
                        isOpen = true
                        self.openCount += 1
                        if !isReading { connection.pauseReading() }
                    }
                    guard hasEnded || refusal.count >= 300 else { return }
                    end(isOpen ? "the server ended it" : Refusal(status: http.number, body: refusal).description)
                } catch {
                    end("\(error)")
                }
            }, onEnd: { end($0?.description ?? "the server closed the connection") })
    }
}
