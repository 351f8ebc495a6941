import TocsinCrypto
import TocsinEventLoop

/// A server's connections, and what they share: the limits, the body budget and one timer for all their timeouts.
final class ConnectionTable {
    let loop: EventLoop
    let limits: HTTPLimits
    /// Starts the handler, whose answer must be passed to the connection's `respond`.
    let dispatch: (HTTPRequest, ServerConnection) -> Void
    /// Asks whether a large body is to be read. The answer must be passed to the connection's `admissionArrived`.
    let askAdmission: (HTTPRequest, ServerConnection) -> Void
    var encoder = ResponseEncoder()
    var bodies = BodyBudget()
    let pacer: BodyPacer
    /// The input that all connections hold besides large bodies.
    var waitingByteCount = 0 {
        didSet {
            guard oldValue <= limits.totalWaitingBytes, waitingByteCount > limits.totalWaitingBytes else { return }
            loop.atEndOfTurn { self.shedInput() }
        }
    }
    /// The size of all the replies that the kernel has yet to take the end of.
    var replyByteCount = 0
    var nextSearchTime = Duration.zero
    var streamCount = 0
    private(set) var connections: [ObjectIdentifier: ServerConnection] = [:]
    private(set) var isShuttingDown = false
    /// The shutdown has lasted for `lastRequestTimeout`.
    private(set) var isClosingIdle = false

    private let refusal: (HTTPRefusal) -> HTTPResponse
    private let sweepTimer: LoopTimer
    private let graceTimer: LoopTimer
    private var lastChunkHeader = (byteCount: 0, bytes: [UInt8]())
    private var onEmpty: [() -> Void] = []

    init(
        loop: EventLoop,
        limits: HTTPLimits,
        refusal: @escaping (HTTPRefusal) -> HTTPResponse,
        askAdmission: @escaping (HTTPRequest, ServerConnection) -> Void,
        dispatch: @escaping (HTTPRequest, ServerConnection) -> Void
    ) {
        self.askAdmission = askAdmission
        self.loop = loop
        self.limits = limits
        self.refusal = refusal
        self.dispatch = dispatch
        sweepTimer = LoopTimer(loop: loop)
        graceTimer = LoopTimer(loop: loop)
        pacer = BodyPacer(loop: loop)
        sweepTimer.start(after: limits.sweepInterval, repeating: limits.sweepInterval) { self.sweep() }
    }

    var count: Int { connections.count }

    func accept(_ socket: TCPConnection, tls: ServerTLSContext?) {
        if connections.count >= limits.maxConnections { makeRoomForConnections() }
        let excess = connections.count - limits.maxConnections
        // A few beyond the limit are kept long enough to read their 503.
        guard excess < min(max(limits.maxConnections / 8, 4), 256) else { return socket.close() }
        let encryption = tls.flatMap { try? Encryption(context: $0, socket: socket) }
        guard tls == nil || encryption != nil else { return socket.close() }
        let connection = ServerConnection(socket, encryption: encryption, table: self)
        connections[ObjectIdentifier(connection)] = connection
        if excess >= 0 {
            connection.refuse(.overloaded("The server has its limit of \(limits.maxConnections) connections open."))
        }
    }

    func remove(_ connection: ServerConnection) {
        connections[ObjectIdentifier(connection)] = nil
        finishShutdownIfEmpty()
    }

    /// The line that begins a chunk. The last one is cached, because a fan-out sends one size to many streams.
    func chunkHeader(for byteCount: Int) -> [UInt8] {
        if lastChunkHeader.byteCount != byteCount {
            lastChunkHeader = (byteCount, Array("\(String(byteCount, radix: 16))\r\n".utf8))
        }
        return lastChunkHeader.bytes
    }

    func response(to reason: HTTPRefusal) -> HTTPResponse {
        var response = refusal(reason)
        if response.status == 503, !response.headers.contains(where: { $0.0.matches("retry-after") }) {
            response.headers.append(("Retry-After", "1"))
        }
        return response
    }

    /// Calls `completion` when the last connection has closed. Those still open after `grace` are cut off.
    func shutDown(grace: Duration, completion: @escaping () -> Void) {
        onEmpty.append(completion)
        if !isShuttingDown {
            isShuttingDown = true
            let lastRequestTimeout = min(limits.lastRequestTimeout, grace)
            graceTimer.start(after: lastRequestTimeout) {
                self.isClosingIdle = true
                self.graceTimer.start(after: grace - lastRequestTimeout) {
                    for connection in Array(self.connections.values) { connection.close() }
                }
                for connection in Array(self.connections.values) where connection.isIdle { connection.close() }
            }
            for connection in Array(connections.values) { connection.finishStream() }
        }
        finishShutdownIfEmpty()
    }

    private func finishShutdownIfEmpty() {
        guard isShuttingDown, connections.isEmpty else { return }
        sweepTimer.close()
        graceTimer.close()
        pacer.close()
        while let completion = onEmpty.popLast() { completion() }
    }

    private func sweep() {
        let now = SystemClock.monotonic
        for connection in Array(connections.values) { connection.checkTimeouts(now: now) }
        shedOutput(now: now)
    }
}
