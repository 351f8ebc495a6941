import Foundation
import Testing
import TocsinSettings

struct ClientAccessTests {
    @Test(arguments: [
        ("--tls-cert a.pem", "--tls-key too"), ("--tls-key a.pem", "--tls-cert too"),
        ("--trusted-proxies 10.0.0.0/33", "10.0.0.0/8"), ("--trusted-proxies nginx", "IP address"),
        ("--trusted-proxies ::/", "IP address"), ("--cors-origins app.example", "https://app.example.com"),
        ("--cors-origins https://a.example/app", "without a path"), ("--cors-origins https://*.example", "whole"),
        ("--cors-origins null", "whole"), ("--cors-origins none,*", "one or the other"),
    ])
    func aBadValueIsExplained(flags: String, explanation: String) throws {
        #expect(try Sandbox().error(flags).contains(explanation))
    }

    @Test func originsAreSpelledAsBrowsersSendThem() throws {
        let flags = "--cors-origins HTTPS://App.Example:443/,http://localhost:8080,capacitor://localhost"
        let expected = ["https://app.example", "http://localhost:8080", "capacitor://localhost"]
        #expect(try Sandbox().settings(flags).clients.corsOrigins == expected)
        #expect(try Sandbox().settings("--cors-origins none").clients.corsOrigins.isEmpty)
    }

    @Test(arguments: [
        ("10.1.2.3/8", "10.255.0.1", true), ("172.16.0.0/12", "172.32.0.1", false), ("::1", "0:0::1", true),
        ("0.0.0.0/0", "192.0.2.1", true), ("0.0.0.0/0", "::1", false), ("192.0.2.1", "192.0.2.0", false),
        ("fc00::/7", "fdff::1", true), ("fc00::/7", "fe00::1", false),
    ])
    func aRangeHoldsItsAddresses(range: String, text: String, isInside: Bool) throws {
        let (network, address) = (try #require(IPNetwork(range)), try #require(IPAddress(text)))
        #expect(network.contains(address) == isInside)
    }
}
