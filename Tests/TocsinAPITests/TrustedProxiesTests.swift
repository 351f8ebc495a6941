import Testing
import TocsinHTTP
import TocsinSettings

@testable import TocsinAPI

struct TrustedProxiesTests {
    private let proxies = TrustedProxies(networks: ["10.0.0.0/9", "fd00::/8"].compactMap { IPNetwork($0) })

    private func request(from host: String, _ headers: [(String, String)]) -> HTTPRequest {
        HTTPRequest(method: "GET", path: [], headers: HTTPHeaders(headers), remoteHost: host)
    }

    @Test(arguments: [
        ("10.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"), ("10.128.0.1", "192.0.2.1", "10.128.0.1"),
        ("fd00::1", "192.0.2.9,192.0.2.1, 10.127.0.1", "192.0.2.1"), ("10.0.0.1", "10.0.0.3, 10.0.0.2", "10.0.0.3"),
        ("10.0.0.1", "192.0.2.1:4711", "192.0.2.1"), ("10.0.0.1", "[2001:DB8:0::1]:4711", "2001:db8::1"),
        ("10.0.0.1", "::ffff:192.0.2.1", "192.0.2.1"), ("10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
    ])
    func theClientIsTheFirstStrangerFromTheRight(peer: String, chain: String, client: String) {
        #expect(proxies.original(of: request(from: peer, [("X-Forwarded-For", chain)])).remoteHost == client)
    }

    @Test func onlyATrustedProxyNamesTheSchemeAndTheHost() {
        let headers = [("Host", "inner"), ("X-Forwarded-Proto", "HTTPS"), ("X-Forwarded-Host", "claim, outer:8443")]
        let forwarded = proxies.original(of: request(from: "10.0.0.1", headers))
        #expect(forwarded.isSecure && forwarded.authority == "outer:8443")
        let direct = proxies.original(of: request(from: "192.0.2.1", headers))
        #expect(!direct.isSecure && direct.authority == "inner")
    }

    @Test func aMalformedHostIsNoAuthority() {
        for host in ["a.example", "a.example:80", "[::1]", "[::1]:7700"] {
            #expect(request(from: "", [("Host", host)]).authority == host)
        }
        for host in ["", ":80", "a/b", "a@b", "a\"><b", "a:port", "a b", "[::1%\"]", "::1", "a:99999"] {
            #expect(request(from: "", [("Host", host)]).authority == nil, "\(host)")
        }
    }
}
