import Testing
import TocsinEventLoop

struct HostPortTests {
    @Test(arguments: ["node-1.example:7000", "10.0.0.1:0", "[::1]:65535", "[fe80::1%lo]:80"])
    func anAddressPrintsAsItWasWritten(text: String) throws {
        #expect(try HostPort(parsing: text).description == text)
    }

    @Test func aBarePortMeansEveryInterface() throws {
        #expect(try HostPort(parsing: ":80") == HostPort(host: "0.0.0.0", port: 80))
    }

    @Test(arguments: [
        ("", "port is missing"), ("node", "port is missing"), ("[::1]", "port is missing"),
        ("node:", "0 to 65535"), ("node:65536", "0 to 65535"), ("node:+1", "0 to 65535"), ("node:http", "0 to 65535"),
        ("::1:80", "brackets"), ("[node]:80", "IPv6"), ("[]:80", "IPv6"),
        ("http://node:80", "scheme"), ("a node:80", "letters"),
    ])
    func aBadAddressIsExplained(text: String, hint: String) {
        let error = #expect(throws: HostPort.ParseError.self) { try HostPort(parsing: text) }
        #expect(error?.description.contains(hint) == true)
    }

    @Test func wildcardAndLoopbackAreJudgedByValue() {
        let hosts = [
            "0.0.0.0", "::", "0::0", "127.0.0.9", "::1", "::ffff:127.0.0.1", "LocalHost", "127.example", "::2",
        ]
        let addresses = hosts.map { HostPort(host: $0, port: 1) }
        #expect(addresses.filter(\.isWildcard).map(\.host) == Array(hosts[0..<3]))
        #expect(addresses.filter(\.isLoopback).map(\.host) == Array(hosts[3..<7]))
    }
}
