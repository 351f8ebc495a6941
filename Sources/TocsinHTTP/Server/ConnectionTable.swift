import TocsinCrypto
import TocsinEventLoop

/// A server's connections, and what they share: the limits, the body budget and one timer for all their timeouts.
final class ConnectionTable {
    let loop: EventLoop
    let limits: HTTPLimits
    /// Starts the handler, whose answer must be passed to the connection's `respond`.
    let dispatch: (HTTPRequest, ServerConnection) -> Void
    var encoder = ResponseEncoder()
    /// The size of all the bodies being received or handled.
    var bodyByteCount = 0
    /// The input that all connections hold besides large bodies.
    var waitingByteCount = 0 {
        didSet { if waitingByteCount > limits.totalWaitingBytes { shedInputSoon() } }
    }
    var streamCount = 0
    private(set) var isShuttingDown = false

    private let refusal: (HTTPRefusal) -> HTTPResponse
    private let sweepTimer: LoopTimer
    private let graceTimer: LoopTimer
    private var isSheddingInput = false
    /// Until the next sweep, so that a flood of connections does not cost a search each.
    private var hasNothingToEvict = false
    private var connections: [ObjectIdentifier: ServerConnection] = [:]
    private var lastChunkHeader = (byteCount: 0, bytes: [UInt8]())
    private var onEmpty: [() -> Void] = []

    init(
        loop: EventLoop,
        limits: HTTPLimits,
        refusal: @escaping (HTTPRefusal) -> HTTPResponse,
        dispatch: @escaping (HTTPRequest, ServerConnection) -> Void
    ) {
        self.loop = loop
        self.limits = limits
        self.refusal = refusal
        self.dispatch = dispatch
        sweepTimer = LoopTimer(loop: loop)
        graceTimer = LoopTimer(loop: loop)
        sweepTimer.start(after: limits.sweepInterval, repeating: limits.sweepInterval) { self.sweep() }
    }

    var count: Int { connections.count }

    func accept(_ socket: TCPConnection, tls: ServerTLSContext?) {
        if connections.count >= limits.maxConnections { makeRoom() }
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

    /// A fan-out asks for the same one many times in a row.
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
        while let completion = onEmpty.popLast() { completion() }
    }

    /// Slow and idle clients must not keep others out.
    private func makeRoom() {
        guard !hasNothingToEvict else { return }
        let wanted = max(limits.maxConnections / 16, 1)
        let evicted = longestWaiting(where: \.isWaitingForClient).prefix(wanted)
        for connection in evicted { connection.close() }
        hasNothingToEvict = evicted.count < wanted
    }

    private func shedInputSoon() {
        guard !isSheddingInput else { return }
        isSheddingInput = true
        loop.atEndOfTurn { [self] in
            var holders = longestWaiting { $0.waitingByteCount > 0 }[...]
            while waitingByteCount > limits.totalWaitingBytes / 4 * 3, let holder = holders.popFirst() {
                holder.close()
            }
            isSheddingInput = false
        }
    }

    private func longestWaiting(where isCandidate: (ServerConnection) -> Bool) -> [ServerConnection] {
        connections.values.filter(isCandidate).sorted { $0.waitingSince < $1.waitingSince }
    }

    private func sweep() {
        hasNothingToEvict = false
        let now = SystemClock.monotonic
        for connection in Array(connections.values) { connection.checkTimeouts(now: now) }
    }
}
