import CLibuv

/// A listening socket. It is made and used on its loop, and lives until `close()`.
///
/// While the process has no descriptors left, new connections are dropped; accepting resumes by itself.
package final class TCPListener: HandleOwner {
    /// The kernel lowers this to `net.core.somaxconn`.
    private static let backlog: Int32 = 65_535

    /// The numeric address in use, with the port that the kernel chose if zero was asked for.
    package private(set) var localAddress: HostPort

    private let loop: EventLoop
    private var handle = Handle<uv_tcp_t>()
    private var onAccept: ((TCPConnection) -> Void)?

    /// A host name is resolved at once, which blocks the loop; its first IPv4 address is preferred.
    /// `onAccept` takes over each connection, and must close it in the end.
    package init(loop: EventLoop, address: HostPort, onAccept: @escaping (TCPConnection) -> Void) throws(SocketError) {
        loop.checkIsolated()
        let candidates = try loop.resolveBlocking(address)
        self.loop = loop
        self.onAccept = onAccept
        localAddress = candidates.first { !$0.isIPv6 } ?? candidates.first ?? address
        let status = listen()
        guard status == 0 else {
            close()
            throw SocketError("listen on", address, status: status)
        }
    }

    package func close() {
        handle.close()
        onAccept = nil
    }

    private func listen() -> Int32 {
        guard let address = SocketAddress(localAddress) else { return UV_EINVAL.rawValue }
        var status = handle.open(on: loop, owner: self, initialize: uv_tcp_init)
        guard let socket = handle.pointer else { return status }
        status = address.withPointer { uv_tcp_bind(socket, $0, 0) }
        guard status == 0 else { return status }
        status = uv_listen(socket.asStream, Self.backlog) { socket, status in
            if status == 0 { TCPListener.owning(socket)?.accept() }
        }
        localAddress = SocketAddress { uv_tcp_getsockname(socket, $0, $1) }?.hostPort ?? localAddress
        return status
    }

    private func accept() {
        guard let socket = handle.pointer, let connection = TCPConnection.accept(from: socket, loop: loop) else {
            return
        }
        onAccept?(connection)
    }
}
