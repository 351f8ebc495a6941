import Glibc
import TocsinEventLoop

/// A free loopback TCP port that stays free while its server is down, for as long as the lease exists.
///
/// It lies outside the range from which the kernel serves outgoing connections. Other leases, in any process, keep off
/// it because the lease holds the UDP port of the same number.
package final class PortLease: Sendable {
    /// Lower ports are left to the services that usually have them, which may start later.
    private static let lowestPort: UInt16 = 10_000
    private static let attemptLimit = 1_000

    package let address: HostPort
    private let marker: Int32

    package init() throws(ToolError) {
        let ephemeral = ProcFiles.ephemeralPorts
        for _ in 0..<Self.attemptLimit {
            let port = UInt16.random(in: Self.lowestPort...UInt16.max)
            guard !ephemeral.contains(port), let marker = Self.bind(SOCK_DGRAM, to: port) else { continue }
            guard let probe = Self.bind(SOCK_STREAM, to: port) else {
                close(marker)
                continue
            }
            close(probe)
            self.marker = marker
            address = HostPort(host: "127.0.0.1", port: port)
            return
        }
        throw ToolError("found no free port from \(Self.lowestPort) up outside the ephemeral range \(ephemeral)")
    }

    deinit {
        close(marker)
    }

    private static func bind(_ kind: __socket_type, to port: UInt16) -> Int32? {
        let descriptor = socket(AF_INET, Int32(kind.rawValue | SOCK_CLOEXEC.rawValue), 0)
        guard descriptor >= 0 else { return nil }
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = port.bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        let status = withUnsafePointer(to: address) { address in
            address.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                Glibc.bind(descriptor, $0, socklen_t(MemoryLayout<sockaddr_in>.size))
            }
        }
        guard status != 0 else { return descriptor }
        close(descriptor)
        return nil
    }
}
