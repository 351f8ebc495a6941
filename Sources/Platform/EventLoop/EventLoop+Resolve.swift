import CLibuv
import Glibc

extension EventLoop {
    /// Every numeric address of `address`, in the resolver's order, and at least one. Callable from any task.
    package func resolve(_ address: HostPort) async throws(SocketError) -> [HostPort] {
        guard SocketAddress(address) == nil else { return [address] }
        let result = await withUnsafeContinuation { continuation in
            execute { NameLookup(address) { continuation.resume(returning: $0) }.start(on: self, blocking: false) }
        }
        return try result.get()
    }

    /// Like `resolve`, but holds up the loop meanwhile, which suits only start-up.
    func resolveBlocking(_ address: HostPort) throws(SocketError) -> [HostPort] {
        var result = Result<[HostPort], SocketError>.success([address])
        if SocketAddress(address) == nil {
            NameLookup(address) { result = $0 }.start(on: self, blocking: true)
        }
        return try result.get()
    }
}

private final class NameLookup {
    private let address: HostPort
    private let completion: (Result<[HostPort], SocketError>) -> Void
    private let request = UnsafeMutablePointer<uv_getaddrinfo_t>.allocate(capacity: 1)

    init(_ address: HostPort, completion: @escaping (Result<[HostPort], SocketError>) -> Void) {
        self.address = address
        self.completion = completion
    }

    deinit {
        request.deallocate()
    }

    func start(on loop: EventLoop, blocking: Bool) {
        // Some libuv versions truncate a longer name, and so look up a different host.
        guard (1...253).contains(address.host.utf8.count) else { return finish(status: UV_EINVAL.rawValue) }
        var hints = addrinfo()
        hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
        let finished: uv_getaddrinfo_cb = { request, status, _ in
            guard let data = request?.pointee.data else { return }
            Unmanaged<NameLookup>.fromOpaque(data).takeRetainedValue().finish(status: status)
        }
        let status = uv_getaddrinfo(loop.raw, request, blocking ? nil : finished, address.host, nil, &hints)
        if blocking || status != 0 {
            finish(status: status)
        } else {
            request.pointee.data = Unmanaged.passRetained(self).toOpaque()
        }
    }

    private func finish(status: Int32) {
        guard status == 0 else { return completion(.failure(SocketError("resolve", address, status: status))) }
        var found: [HostPort] = []
        var next = request.pointee.addrinfo
        while let entry = next?.pointee {
            if let host = HostPort(socketAddress: entry.ai_addr)?.host, !found.contains(where: { $0.host == host }) {
                found.append(HostPort(host: host, port: address.port))
            }
            next = entry.ai_next
        }
        uv_freeaddrinfo(request.pointee.addrinfo)
        let noAddress = SocketError("resolve", address, status: UV_EAI_NODATA.rawValue)
        completion(found.isEmpty ? .failure(noAddress) : .success(found))
    }
}
