/// A host name or numeric address, and a TCP port. An IPv6 host is held without brackets.
package struct HostPort: Hashable, Sendable, Comparable, CustomStringConvertible {
    package struct ParseError: Error, Equatable, CustomStringConvertible {
        package let description: String

        fileprivate init(_ text: String, _ reason: String) {
            description = "'\(text)' is not an address: \(reason)"
        }
    }

    package var host: String
    package var port: UInt16

    package init(host: String, port: UInt16) {
        self.host = host
        self.port = port
    }

    /// Reads `host:port`, `[::1]:port`, or `:port` for every IPv4 interface.
    package init(parsing text: String) throws(ParseError) {
        guard !text.contains("/") else { throw ParseError(text, "write host:port, without a scheme or a path") }
        guard let colon = text.lastIndex(of: ":"), !text.hasSuffix("]") else {
            throw ParseError(text, "the port is missing; write host:port or :port")
        }
        let digits = text[text.index(after: colon)...]
        guard digits.first?.isNumber == true, let port = UInt16(digits) else {
            throw ParseError(text, "the port must be a number from 0 to 65535")
        }
        let host = text[..<colon]
        if host.hasPrefix("["), host.hasSuffix("]") {
            self.init(host: String(host.dropFirst().dropLast()), port: port)
            guard isIPv6, SocketAddress(self) != nil else {
                throw ParseError(text, "the brackets must hold an IPv6 address")
            }
            return
        }
        guard !host.contains(":") else { throw ParseError(text, "write an IPv6 host in brackets, as in [::1]:\(port)") }
        guard host.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "._-".contains($0)) }) else {
            throw ParseError(text, "a host holds only ASCII letters, digits, dots, hyphens and underscores")
        }
        self.init(host: host.isEmpty ? "0.0.0.0" : String(host), port: port)
    }

    /// Whether the host stands for every interface, and so is of no use to a peer.
    package var isWildcard: Bool {
        ["0.0.0.0", "::"].contains(canonicalHost)
    }

    package var isLoopback: Bool {
        guard let canonicalHost else { return host.lowercased() == "localhost" }
        return canonicalHost == "::1" || canonicalHost.hasPrefix("127.")
    }

    package var description: String {
        isIPv6 ? "[\(host)]:\(port)" : "\(host):\(port)"
    }

    package static func < (left: HostPort, right: HostPort) -> Bool {
        (left.host, left.port) < (right.host, right.port)
    }

    var isIPv6: Bool {
        host.utf8.contains(UInt8(ascii: ":"))
    }

    private var canonicalHost: String? {
        SocketAddress(self)?.hostPort?.host
    }
}
