import CLibuv
import Glibc

/// A numeric address in the kernel's form.
struct SocketAddress {
    private var storage = sockaddr_storage()

    /// Fails unless the host is numeric.
    init?(_ address: HostPort) {
        let port = Int32(address.port)
        let status = withUnsafeMutablePointer(to: &storage) { storage in
            if address.isIPv6 {
                storage.withMemoryRebound(to: sockaddr_in6.self, capacity: 1) { uv_ip6_addr(address.host, port, $0) }
            } else {
                storage.withMemoryRebound(to: sockaddr_in.self, capacity: 1) { uv_ip4_addr(address.host, port, $0) }
            }
        }
        guard status == 0 else { return nil }
    }

    /// Takes the result of `getsockname` or `getpeername`.
    init?(filledBy query: (UnsafeMutablePointer<sockaddr>, UnsafeMutablePointer<Int32>) -> Int32) {
        var length = Int32(MemoryLayout<sockaddr_storage>.size)
        let status = withUnsafeMutablePointer(to: &storage) { storage in
            storage.withMemoryRebound(to: sockaddr.self, capacity: 1) { query($0, &length) }
        }
        guard status == 0 else { return nil }
    }

    var hostPort: HostPort? {
        withPointer { HostPort(socketAddress: $0) }
    }

    func withPointer<T>(_ body: (UnsafePointer<sockaddr>) -> T) -> T {
        withUnsafePointer(to: storage) { $0.withMemoryRebound(to: sockaddr.self, capacity: 1, body) }
    }
}

extension HostPort {
    /// An IPv4 peer of a dual-stack socket gets its IPv4 form, so that one machine has one name.
    init?(socketAddress: UnsafePointer<sockaddr>) {
        var text = [UInt8](repeating: 0, count: Int(INET6_ADDRSTRLEN))
        let capacity = text.count
        guard uv_ip_name(socketAddress, &text, capacity) == 0 else { return nil }
        let host = String(decoding: text.prefix { $0 != 0 }, as: UTF8.self)
        let mappedPrefix = "::ffff:"
        let isMapped = host.hasPrefix(mappedPrefix) && host.contains(".")
        // Both families keep the port at the same offset.
        let port = socketAddress.withMemoryRebound(to: sockaddr_in.self, capacity: 1) { $0.pointee.sin_port }
        self.init(host: isMapped ? String(host.dropFirst(mappedPrefix.count)) : host, port: UInt16(bigEndian: port))
    }
}
