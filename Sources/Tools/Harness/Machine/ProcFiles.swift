import FoundationEssentials
import Glibc

/// What Linux tells about ports, sockets and descriptors under `/proc`.
package enum ProcFiles {
    /// The table of sockets is read in pieces, and can skip a row when others come and go meanwhile.
    private static let tableReadLimit = 3

    static var ephemeralPorts: ClosedRange<UInt16> {
        let bounds = contents(of: "/proc/sys/net/ipv4/ip_local_port_range")
            .split { $0 <= UInt8(ascii: " ") }.compactMap { UInt16(String(decoding: $0, as: UTF8.self)) }
        return (bounds.min() ?? 32_768)...(bounds.max() ?? 60_999)
    }

    static func descriptors(of process: pid_t) -> [Int32] {
        ((try? FileManager.default.contentsOfDirectory(atPath: "/proc/\(process)/fd")) ?? []).compactMap { Int32($0) }
    }

    /// Which of `processes` holds the IPv4 socket between two ports. A listener's remote port is 0.
    static func owner(localPort: UInt16, remotePort: UInt16, among processes: [pid_t]) -> pid_t? {
        for _ in 0..<tableReadLimit {
            guard let inode = inode(localPort: localPort, remotePort: remotePort) else { continue }
            return processes.first { holds($0, "socket:[\(inode)]") }
        }
        return nil
    }

    private static func inode(localPort: UInt16, remotePort: UInt16) -> String? {
        let table = contents(of: "/proc/net/tcp")
        let ports = [localPort, remotePort].map {
            ":" + String(Int($0) + 0x10000, radix: 16, uppercase: true).dropFirst()
        }
        return table.withUnsafeBytes { table in
            var start = table.baseAddress
            // Rows are many and wanted ones are few, so the C library does the searching.
            while let from = start, let row = strstr(from.assumingMemoryBound(to: CChar.self), ports[0] + " ") {
                let rest = UnsafeRawBufferPointer(start: row, count: strcspn(row, "\n"))
                let fields = String(decoding: rest, as: UTF8.self).split(separator: " ")
                // From the local port on: remote address, state, queues, timer, retransmits, user, timeout, inode.
                if fields.count > 8, fields[1].hasSuffix(ports[1]), fields[8] != "0" { return String(fields[8]) }
                start = UnsafeRawPointer(row + 1)
            }
            return nil
        }
    }

    private static func holds(_ process: pid_t, _ target: String) -> Bool {
        descriptors(of: process).contains {
            (try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/\(process)/fd/\($0)")) == target
        }
    }

    /// Returns the file's bytes and a final NUL. These files claim a size of zero, so they are read until they end.
    package static func contents(of path: String) -> [UInt8] {
        let descriptor = open(path, O_RDONLY | O_CLOEXEC)
        guard descriptor >= 0 else { return [0] }
        defer { close(descriptor) }
        var bytes: [UInt8] = []
        var buffer = [UInt8](repeating: 0, count: 64 * 1_024)
        while case let count = read(descriptor, &buffer, buffer.count), count > 0 { bytes += buffer[..<count] }
        return bytes + [0]
    }
}
