import TocsinEventLoop
import TocsinHTTP
import TocsinSettings

/// The proxies that are believed about whom a request is from, and where it was sent.
struct TrustedProxies {
    /// Further entries of `X-Forwarded-For` are not read.
    static let hopLimit = 16

    let networks: [IPNetwork]

    /// The request with the address, scheme and host that the first proxy saw.
    func original(of request: HTTPRequest) -> HTTPRequest {
        guard !networks.isEmpty, var client = IPAddress(request.remoteHost), trusts(client) else { return request }
        // Each proxy appends its caller, so whatever stands left of the first stranger is that stranger's own claim.
        for hop in Self.values(of: "X-Forwarded-For", in: request).reversed().prefix(Self.hopLimit) {
            guard trusts(client), let address = Self.address(in: hop) else { break }
            client = address
        }
        var original = request
        original.remoteHost = client.description
        if let scheme = Self.values(of: "X-Forwarded-Proto", in: request).last?.lowercased() {
            original.isSecure = scheme == "https" || scheme == "wss"
        }
        if let host = Self.values(of: "X-Forwarded-Host", in: request).last {
            original.headers.replace("Host", with: String(host))
        }
        return original
    }

    private func trusts(_ address: IPAddress) -> Bool { networks.contains { $0.contains(address) } }

    private static func values(of name: String, in request: HTTPRequest) -> [Substring] {
        request.headers[name]?.split { $0 == "," || $0.isWhitespace } ?? []
    }

    /// Some load balancers add the port.
    private static func address(in hop: Substring) -> IPAddress? {
        IPAddress(hop) ?? (try? HostPort(parsing: String(hop))).flatMap { IPAddress($0.host) }
    }
}

extension HTTPRequest {
    /// The `Host` header, if it is a name or an address and perhaps a port, and so is safe to put in a URL.
    var authority: String? {
        guard let host = headers["Host"], (1...260).contains(host.utf8.count), !host.hasPrefix(":"),
            !host.contains("%"), (try? HostPort(parsing: host)) ?? (try? HostPort(parsing: host + ":80")) != nil
        else { return nil }
        return host
    }
}
