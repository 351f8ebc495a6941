import TocsinCrypto
import TocsinEventLoop

/// An HTTP/1.1 server. It accepts and handles on one event loop, and may spread its connections over others. Once
/// it listens, it lives until `shutDown`.
package actor HTTPServer {
    private let loop: EventLoop
    private let loops: [EventLoop]
    private let limits: HTTPLimits
    private let refusal: @Sendable (HTTPRefusal) -> HTTPResponse
    private let handler: @Sendable (HTTPRequest) async -> HTTPResponse
    private let admitBody: @Sendable (HTTPRequest) async -> BodyAdmission
    private var listeners: [TCPListener] = []
    private var shares: [ConnectionLoop] = []
    private var acceptedCount = 0
    private var tls: ServerTLSContext?

    /// - Parameters:
    ///   - connectionLoops: They take connections in turn, and equal parts of the limits. With none, `loop` does.
    ///   - refusal: Renders the reply to a request that the server turns away itself. A 503 gains `Retry-After`.
    ///   - admitBody: Is given the head of a request whose large body has yet to arrive, as `handler` would be.
    ///   - handler: Runs in a task of its own on `loop`. It is not cancelled when the client leaves.
    package init(
        loop: EventLoop,
        connectionLoops: [EventLoop] = [],
        limits: HTTPLimits = HTTPLimits(),
        refusal: @escaping @Sendable (HTTPRefusal) -> HTTPResponse,
        handler: @escaping @Sendable (HTTPRequest) async -> HTTPResponse,
        admitBody: @escaping @Sendable (HTTPRequest) async -> BodyAdmission = { .read(sender: $0.remoteHost) }
    ) {
        self.admitBody = admitBody
        self.loop = loop
        loops = connectionLoops.isEmpty ? [loop] : connectionLoops
        self.limits = limits.share(among: loops.count)
        self.refusal = refusal
        self.handler = handler
    }

    package nonisolated var unownedExecutor: UnownedSerialExecutor {
        loop.asUnownedSerialExecutor()
    }

    /// Open connections, including streams and those that are closing.
    package var connectionCount: Int {
        get async {
            var count = 0
            for share in shares { count += await share.connectionCount }
            return count
        }
    }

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

    /// Stops accepting, finishes streams, and answers with `Connection: close` the requests that begin within
    /// `lastRequestTimeout`. Returns once every connection has closed; those left after `grace` are cut off.
    package func shutDown(grace: Duration) async {
        for listener in listeners { listener.closeAfterAccepting() }
        listeners = []
        for ending in shares.map({ share in Task { await share.shutDown(grace: grace) } }) { await ending.value }
        shares = []
    }

    private func accept(_ socket: TCPConnection) {
        if shares.isEmpty {
            shares = loops.map { connectionLoop in
                ConnectionLoop(loop: connectionLoop, handlerLoop: loop, limits: limits, refusal: refusal) {
                    head, address in
                    self.loop.startTask { address.send(await self.admitBody(head)) }
                } handle: { request, address in
                    self.assumeIsolated { $0.handle(request, from: address) }
                }
            }
        }
        acceptedCount += 1
        shares[acceptedCount % shares.count].adopt(socket, tls: tls)
    }

    private func handle(_ request: HTTPRequest, from address: ConnectionLoop.ReturnAddress) {
        loop.startTask { await self.answer(request, from: address) }
    }

    private func answer(_ request: HTTPRequest, from address: ConnectionLoop.ReturnAddress) async {
        address.send(await handler(request))
    }
}
