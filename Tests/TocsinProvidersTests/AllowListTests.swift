import Testing
import TocsinModel
import TocsinSettings

@testable import TocsinProviders

/// Nothing here is sent anywhere.
struct AllowListTests {
    private let list = AllowList([
        AllowedHost(host: "hooks.example.test"), AllowedHost(host: "127.0.0.1", port: 9000),
        AllowedHost(host: "::1", port: 80),
    ])

    @Test(arguments: [
        "https://HOOKS.example.test/a?b", "http://hooks.example.test:81", "http://u:p@127.0.0.1:9000/", "http://[::1]/",
    ])
    func aListedDestinationIsAllowed(url: String) {
        #expect(throws: Never.self) { try list.check(url) }
    }

    @Test(arguments: [
        "http://127.0.0.1:9001/", "http://127.0.0.1/", "https://[::1]/", "https://hooks.example.test.other.test/",
        "https://a.hooks.example.test/", "https://hooks.example.test@other.test/",
        "https://other.test/#@hooks.example.test",
        "https://other.test\\@hooks.example.test.other.test/", "file://hooks.example.test/etc/hosts",
        "hooks.example.test", "",
    ])
    func anyOtherIsRefused(url: String) {
        #expect(throws: Problem.self) { try list.check(url) }
    }
}
