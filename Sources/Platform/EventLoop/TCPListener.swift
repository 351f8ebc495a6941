import CLibuv
import Glibc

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

    /// First accepts the connections that the kernel has completed, which closing would reset.
    package func closeAfterAccepting() {
        var listening: uv_os_fd_t = -1
        if let socket = handle.pointer { uv_fileno(socket.asHandle, &listening) }
        var waiting: [(descriptor: Int32, peer: HostPort)] = []
        for _ in 0..<Self.backlog {
            var descriptor: Int32 = -1
            let peer = SocketAddress { address, length in
                length.withMemoryRebound(to: socklen_t.self, capacity: 1) {
                    descriptor = Glibc.accept(listening, address, $0)
                }
                return descriptor < 0 ? -1 : 0
            }
            guard descriptor >= 0 else { break }
            waiting.append((descriptor, peer?.hostPort ?? localAddress))
        }
        let onAccept = onAccept
        close()
        for (descriptor, peer) in waiting {
            if let connection = TCPConnection.open(descriptor, from: peer, on: loop) { onAccept?(connection) }
        }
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
