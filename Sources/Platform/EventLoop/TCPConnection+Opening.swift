import CLibuv
import Glibc

extension TCPConnection {
    /// Dials a numeric address. `completion` is called exactly once, and never before this returns.
    package static func connect(
        to address: HostPort,
        loop: EventLoop,
        timeout: Duration,
        completion: @escaping (Result<TCPConnection, SocketError>) -> Void
    ) {
        ConnectionAttempt(TCPConnection(loop: loop, remoteAddress: address), completion: completion)
            .start(timeout: timeout)
    }

    /// Takes the connection that is waiting at `listener`, unless its peer has already reset it.
    static func accept(from listener: UnsafeMutablePointer<uv_tcp_t>, loop: EventLoop) -> TCPConnection? {
        let connection = TCPConnection(loop: loop, remoteAddress: HostPort(host: "", port: 0))
        connection.handle.open(on: loop, owner: connection, initialize: uv_tcp_init)
        guard let socket = connection.handle.pointer,
            uv_accept(listener.asStream, socket.asStream) == 0,
            let peer = SocketAddress(filledBy: { uv_tcp_getpeername(socket, $0, $1) })?.hostPort
        else {
            connection.close()
            return nil
        }
        connection.remoteAddress = peer
        uv_tcp_nodelay(socket, 1)
        return connection
    }
}

extension TCPConnection {
    /// Gives a connection that has not been used yet to another loop, where `adopt` gets it. It is dropped if the process
    /// has no descriptor to spare.
    package func move(to target: EventLoop, adopt: @escaping @Sendable (TCPConnection) -> Void) {
        guard target !== loop else { return adopt(self) }
        var original: uv_os_fd_t = -1
        if let socket = handle.pointer { uv_fileno(socket.asHandle, &original) }
        let descriptor = fcntl(original, F_DUPFD_CLOEXEC, 0)
        let peer = remoteAddress
        close()
        guard descriptor >= 0 else { return }
        target.execute { if let moved = Self.open(descriptor, from: peer, on: target) { adopt(moved) } }
    }

    /// Takes over a connected socket. It is closed if that fails.
    static func open(_ descriptor: Int32, from peer: HostPort, on loop: EventLoop) -> TCPConnection? {
        let connection = TCPConnection(loop: loop, remoteAddress: peer)
        connection.handle.open(on: loop, owner: connection, initialize: uv_tcp_init)
        if let socket = connection.handle.pointer, uv_tcp_open(socket, descriptor) == 0 { return connection }
        Glibc.close(descriptor)
        connection.close()
        return nil
    }
}

private final class ConnectionAttempt {
    private let connection: TCPConnection
    private let deadline: LoopTimer
    private let request = UnsafeMutablePointer<uv_connect_t>.allocate(capacity: 1)
    private var completion: ((Result<TCPConnection, SocketError>) -> Void)?

    init(_ connection: TCPConnection, completion: @escaping (Result<TCPConnection, SocketError>) -> Void) {
        self.connection = connection
        self.completion = completion
        deadline = LoopTimer(loop: connection.loop)
    }

    deinit {
        request.deallocate()
    }

    func start(timeout: Duration) {
        let status = dial()
        guard status == 0 else { return connection.loop.atEndOfTurn { self.finish(status: status) } }
        request.pointee.data = Unmanaged.passRetained(self).toOpaque()
        deadline.start(after: timeout) { self.finish(status: UV_ETIMEDOUT.rawValue) }
    }

    private func dial() -> Int32 {
        guard let address = SocketAddress(connection.remoteAddress) else { return UV_EINVAL.rawValue }
        let status = connection.handle.open(on: connection.loop, owner: connection, initialize: uv_tcp_init)
        guard let socket = connection.handle.pointer else { return status }
        uv_tcp_nodelay(socket, 1)
        return address.withPointer { address in
            uv_tcp_connect(request, socket, address) { request, status in
                guard let data = request?.pointee.data else { return }
                let attempt = Unmanaged<ConnectionAttempt>.fromOpaque(data).takeRetainedValue()
                // Cancelled means timed out, which is already reported, or that the loop is stopping.
                if status != UV_ECANCELED.rawValue { attempt.finish(status: status) }
            }
        }
    }

    private func finish(status: Int32) {
        guard let completion = completion.take() else { return }
        deadline.close()
        // The kernel can give a dial to an idle local port that same port, and the socket then talks to itself.
        let isOwnEcho = status == 0 && connection.localAddress == connection.remoteAddress
        let status = isOwnEcho ? UV_ECONNREFUSED.rawValue : status
        guard status != 0 else { return completion(.success(connection)) }
        connection.close()
        completion(.failure(SocketError("connect to", connection.remoteAddress, status: status)))
    }
}
