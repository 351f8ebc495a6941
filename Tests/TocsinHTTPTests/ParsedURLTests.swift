import Testing
import TocsinHTTP

struct ParsedURLTests {
    @Test(arguments: [
        ("HTTPS://Hooks.Example/a", "https hooks.example 443"),
        ("http://hooks.example:8080?a", "http hooks.example 8080"),
        ("http://allowed.example@other.example/", "http other.example 80"),
        ("http://other.example#@allowed.example/", "http other.example 80"),
        ("http://%6fther.example/", "http other.example 80"),
        ("http://0x7f.1/", "http 127.0.0.1 80"),
        ("http://[::1]:81/", "http ::1 81"),
    ])
    func theHostIsTheOneThatWouldBeDialled(text: String, expected: String) throws {
        let url = try #require(ParsedURL(text))
        #expect("\(url.scheme) \(url.host) \(url.port)" == expected)
    }

    @Test(arguments: [
        "", "hooks.example", "file:///a", "ftp://hooks.example/", "http://", "http://hooks.example:65536/",
        "http://a b/", "http://hooks.example\0.other.example/", "http://hooks.example/\r\nA: b",
        "http://bücher.example/",
    ])
    func anythingElseIsRejected(text: String) {
        #expect(ParsedURL(text) == nil)
    }
}
