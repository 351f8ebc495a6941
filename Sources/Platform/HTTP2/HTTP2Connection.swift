import TocsinCrypto
import TocsinEventLoop
import TocsinNghttp2

/// One connection, from the lookup of its server to its end. It settles every exchange that it is given, or hands it back.
@CoreActor
final class HTTP2Connection {
    enum Event {
        /// It may have room for more requests.
        case progressed
        /// The server has not acted on the request.
        case refused(Exchange)
        /// It takes no more requests, and closes when its last one has ended. This comes once.
        case stoppedTakingRequests(HTTP2Error)
    }

    let number: ConnectionNumber
    private(set) var hasAnswered = false

    private let tls: TLSSession
    private let session: HTTP2Session
    private let report: (HTTP2Connection, Event) -> Void
    private let ticker: LoopTimer
    private var socket: TCPConnection?
    private var exchanges: [HTTP2Session.StreamID: Exchange] = [:]
    private var isRetired = false
    private var isClosed = false
    private var silentTicks = 0
    private var ticksSincePing: Int?

    /// `report` is not called before this returns.
    init(
        to server: HostPort, context: ClientTLSContext, number: ConnectionNumber,
        report: @escaping (HTTP2Connection, Event) -> Void
    ) throws {
        tls = try TLSSession(context: context, host: server.host)
        session = try HTTP2Session()
        self.number = number
        self.report = report
        ticker = LoopTimer(loop: CoreActor.loop)
        ticker.start(after: HTTP2Limits.tickInterval, repeating: HTTP2Limits.tickInterval) { self.ticked() }
        Task { await resolve(server) }
    }

    var hasOpened: Bool { session.hasSettings }
    var hasRoom: Bool { !isRetired && session.freeStreamCount > 0 }

    /// The request leaves at the next `flush()`.
    func begin(_ exchange: Exchange, commonHeaders: HeaderBlock) {
        let request = exchange.request
        do {
            let stream = try session.submit(
                path: request.path, headers: commonHeaders, request.headers, body: request.body)
            exchanges[stream] = exchange
        } catch {
            exchange.fail(.failed(error.description))
        }
    }

    func retire(because error: HTTP2Error) {
        guard !isRetired else { return }
        isRetired = true
        report(self, .stoppedTakingRequests(error))
    }

    func flush() {
        guard let socket else { return }
        do {
            if tls.isEstablished {
                if isRetired, exchanges.isEmpty { session.finish() }
                try tls.send(try session.takeOutput())
            }
        } catch {
            return close(because: "\(error)")
        }
        socket.write(tls.takeOutput())
        handleEvents()
        if session.isOver {
            close(because: "the server ended the connection or broke the rules of HTTP/2", afterWriting: true)
        } else if socket.queuedByteCount > HTTP2Limits.unsentBytes {
            close(because: "the server does not read what it is sent")
        } else if !session.takesRequests {
            retire(because: .failed("the connection takes no more requests"))
        }
    }

    private func resolve(_ server: HostPort) async {
        do {
            let addresses = try await CoreActor.loop.resolve(server)
            // Each connection starts at another address, so that one bad machine does not get them all.
            let first = (number.rawValue - 1) % addresses.count
            dial(addresses[first...] + addresses[..<first])
        } catch {
            close(because: error.description)
        }
    }

    private func dial(_ addresses: ArraySlice<HostPort>) {
        guard !isClosed, let address = addresses.first else { return }
        TCPConnection.connect(to: address, loop: CoreActor.loop, timeout: HTTP2Limits.connectTimeout) { result in
            switch result {
            case .success(let socket): self.connected(socket)
            case .failure where addresses.count > 1: self.dial(addresses.dropFirst())
            case .failure(let error): self.close(because: error.description)
            }
        }
    }

    private func connected(_ socket: TCPConnection) {
        guard !isClosed else { return socket.close() }
        self.socket = socket
        socket.startReading { bytes in
            var ciphertext: [UInt8] = []
            ciphertext.append(copying: bytes)
            self.received(ciphertext)
        } onEnd: { error in
            self.close(because: error?.description ?? "the server closed the connection")
        }
        flush()
    }

    private func received(_ ciphertext: [UInt8]) {
        do {
            try session.receive(try tls.receive(ciphertext))
        } catch {
            handleEvents()
            return close(because: error as? TLSError == .notTLS ? "the server does not speak TLS" : "\(error)")
        }
        if hasOpened {
            silentTicks = 0
            ticksSincePing = nil
        }
        handleEvents()
        flush()
        report(self, .progressed)
    }

    private func handleEvents() {
        for event in session.takeEvents() {
            switch event {
            case .answered(let stream, let response):
                hasAnswered = true
                let answer = HTTP2Client.Answer(response: response, connection: number)
                exchanges.removeValue(forKey: stream)?.caller.resume(returning: .success(answer))
            case .refused(let stream):
                if let exchange = exchanges.removeValue(forKey: stream) { report(self, .refused(exchange)) }
            case .broken(let stream, let reason):
                exchanges.removeValue(forKey: stream)?.fail(.failed("the request was reset with \(reason)"))
            case .wentAway(let debugData):
                retire(because: .turnedAway(debugData: debugData))
            }
        }
    }

    private func ticked() {
        silentTicks += 1
        guard hasOpened else {
            if silentTicks >= HTTP2Limits.openingTicks { close(because: "connecting took too long") }
            return
        }
        let now = SystemClock.monotonic
        for (stream, exchange) in exchanges where exchange.deadline <= now {
            exchanges[stream] = nil
            session.cancel(stream)
            let error = HTTP2Error.failed("no answer came in time")
            exchange.fail(error)
            // A front end can go on answering pings for a back end that is stuck.
            retire(because: error)
        }
        if let ticks = ticksSincePing {
            guard ticks + 1 < HTTP2Limits.ticksAfterPing else { return close(because: "the connection went dead") }
            ticksSincePing = ticks + 1
        } else if silentTicks >= (exchanges.isEmpty ? HTTP2Limits.idleTicksBeforePing : HTTP2Limits.busyTicksBeforePing)
        {
            session.ping()
            ticksSincePing = 0
        }
        flush()
    }

    private func close(because reason: String, afterWriting: Bool = false) {
        guard !isClosed else { return }
        isClosed = true
        ticker.close()
        if afterWriting { socket?.closeAfterWriting() } else { socket?.close() }
        socket = nil
        for (_, exchange) in exchanges.sorted(by: { $0.key < $1.key }) { exchange.fail(.failed(reason)) }
        exchanges = [:]
        retire(because: .failed(reason))
    }
}
