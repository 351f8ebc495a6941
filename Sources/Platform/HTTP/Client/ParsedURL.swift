import CCurl
import TocsinEventLoop

/// Where an http or https URL leads, by libcurl's own parser, so that a check sees the host that will be dialled.
package struct ParsedURL: Sendable, Hashable {
    /// `http` or `https`.
    package let scheme: String
    /// In lower case, with an IPv4 address in dotted decimal form and an IPv6 address without brackets.
    package let host: String
    /// The scheme's default if the URL names none.
    package let port: UInt16
    package let hasUserInfo: Bool

    /// Fails for any other scheme, and for a host that is not ASCII, which libcurl would rewrite before dialling.
    package init?(_ text: String) {
        guard !text.utf8.contains(0), let url = curl_url() else { return nil }
        defer { curl_url_cleanup(url) }
        func part(_ part: CURLUPart) -> String? {
            var value: UnsafeMutablePointer<CChar>?
            guard curl_url_get(url, part, &value, UInt32(CURLU_DEFAULT_PORT)) == CURLUE_OK else { return nil }
            defer { curl_free(value) }
            return value.map { String(cString: $0) }
        }
        guard curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK,
            let scheme = part(CURLUPART_SCHEME)?.lowercased(), scheme == "http" || scheme == "https",
            let host = part(CURLUPART_HOST), host.utf8.allSatisfy({ $0 > .space && $0 < 0x7F }),
            let port = part(CURLUPART_PORT).flatMap({ UInt16($0) })
        else { return nil }
        self.scheme = scheme
        self.host = (host.hasPrefix("[") ? String(host.dropFirst().dropLast()) : host).lowercased()
        self.port = port
        hasUserInfo = part(CURLUPART_USER) != nil || part(CURLUPART_PASSWORD) != nil
    }

    /// As RFC 6454 writes it: the scheme, the host, and the port unless that is the scheme's default.
    package var origin: String {
        let name = host.contains(":") ? "[\(host)]" : host
        return "\(scheme)://\(name)" + (port == (scheme == "https" ? 443 : 80) ? "" : ":\(port)")
    }

    var address: HostPort {
        HostPort(host: host, port: port)
    }
}
