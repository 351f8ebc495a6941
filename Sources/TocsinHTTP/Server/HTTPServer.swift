import TocsinCrypto
import TocsinEventLoop

/// An HTTP/1.1 server on one event loop. Once it listens, it lives until `shutDown`.
package actor HTTPServer {
    private let loop: EventLoop
    private let limits: HTTPLimits
    private let refusal: @Sendable (HTTPRefusal) -> HTTPResponse
    private let handler: @Sendable (HTTPRequest) async -> HTTPResponse
    private var listeners: [TCPListener] = []
    private var table: ConnectionTable?
    private var tls: ServerTLSContext?

    /// - Parameters:
    ///   - refusal: Renders the reply to a request that the server turns away itself. A 503 gains `Retry-After`.
    ///   - handler: Runs in a task of its own on `loop`. It is not cancelled when the client leaves.
    ///     Swift 6.3 moves a closure that has a capture list and no actor to the global pool, so capture implicitly.
    package init(
        loop: EventLoop,
        limits: HTTPLimits = HTTPLimits(),
        refusal: @escaping @Sendable (HTTPRefusal) -> HTTPResponse,
        handler: @escaping @Sendable (HTTPRequest) async -> HTTPResponse
    ) {
        self.loop = loop
        self.limits = limits
        self.refusal = refusal
        self.handler = handler
    }

    package nonisolated var unownedExecutor: UnownedSerialExecutor {
        loop.asUnownedSerialExecutor()
    }

    /// Open connections, including streams and those that are closing.
    package var connectionCount: Int { table?.count ?? 0 }

    /// New connections speak HTTPS with this certificate. Open ones go on as they are.
    package func encrypt(with context: ServerTLSContext) {
        tls = context
    }

    /// Starts accepting on `address`, besides any earlier ones, and returns the numeric address in use.
    @discardableResult
    package func listen(on address: HostPort) throws(SocketError) -> HostPort {
        let listener = try TCPListener(loop: loop, address: address) { self.accept($0) }
        listeners.append(listener)
        return listener.localAddress
    }

    /// Stops accepting, closes idle connections, finishes streams, and answers the requests that have begun with
    /// `Connection: close`. Returns once every connection has closed; those left after `grace` are cut off.
    package func shutDown(grace: Duration) async {
        for listener in listeners { listener.close() }
        listeners = []
        guard let table else { return }
        await withCheckedContinuation { continuation in
            table.shutDown(grace: grace) { continuation.resume() }
        }
        if self.table === table { self.table = nil }
    }

    private func accept(_ socket: TCPConnection) {
        if table == nil {
            table = ConnectionTable(loop: loop, limits: limits, refusal: refusal) { self.handle($0, from: $1) }
        }
        table?.accept(socket, tls: tls)
    }

    private func handle(_ request: HTTPRequest, from connection: ServerConnection) {
        Task { connection.respond(with: await self.handler(request)) }
    }
}
