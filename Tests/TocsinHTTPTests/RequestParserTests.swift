import Testing

@testable import TocsinHTTP

/// Parses the text whole and a byte at a time, which must come to the same thing.
private func parse(_ text: String, limits: HTTPLimits = HTTPLimits()) -> ParserTranscript {
    let whole = ParserTranscript(text.bytes, limits: limits)
    #expect(whole == ParserTranscript(text.bytes, limits: limits) { 1 })
    return whole
}

private let samples = [
    get("/a/b?c=d", "Accept: */*\r\n"),
    post("Content-Length: 5", "hello"),
    chunked("5;name=\"v\"\r\nhello\r\nA;x\r\n, chunked!\r\n000\r\nDigest: 1\r\n\r\n"),
    "HEAD http://b:80/c HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n",
    post("Expect: 100-Continue\r\nContent-Length: 2", "hi"),
]

struct RequestParserTests {
    @Test func pipelinedRequestsComeOutInOrder() {
        let transcript = parse(samples.joined())
        #expect(transcript.requests.map(\.method) == ["GET", "POST", "POST", "HEAD", "POST"])
        #expect(transcript.requests.map(\.body) == ["", "hello", "hello, chunked!", "", "hi"].map(\.bytes))
        #expect(transcript.progress == .betweenRequests)
    }

    @Test(arguments: samples)
    func aTruncatedRequestIsNeitherDeliveredNorRefused(sample: String) {
        for length in 1..<sample.utf8.count {
            let transcript = ParserTranscript(Array(sample.utf8.prefix(length)))
            #expect(transcript.requests.isEmpty && transcript.refusal == nil && transcript.progress != .betweenRequests)
        }
    }

    @Test func pathSegmentsAreDecodedAfterSplitting() {
        let path = parse(get("//a%2Fb/caf%C3%A9/né+e//%ff/100%/%4/?x/y")).requests.first?.path
        #expect(path == ["a/b", "café", "né+e", "\u{FFFD}", "100%", "%4"])
    }

    @Test func queryItemsAreDecodedLeniently() throws {
        let query = try #require(parse(get("/?a=1+2%2B3&&flag&a=late&b%20c=x=y?&load=99%&z=%41")).requests.first).query
        let values = ["a", "flag", "b c", "load", "z", "absent"].map { query[$0] }
        #expect(values == ["1 2+3", "", "x=y?", "99%", "A", nil])
    }

    @Test func headersIgnoreCaseJoinRepeatsAndFallBackToLatin1() throws {
        var bytes = get("/", "X-A: \t one \r\nx-a:two\r\nEmpty:\r\nTitle: é\r\nOld: #\r\n").bytes
        bytes.replace("#".bytes, with: [0xE9])
        let headers = try #require(ParserTranscript(bytes).requests.first).headers
        #expect(["X-a", "empty", "TITLE", "old", "absent"].map { headers[$0] } == ["one, two", "", "é", "é", nil])
    }

    @Test func anAbsoluteTargetOverridesTheHostHeader() {
        let requests = parse(get("HTTP://b:8080/c?d=e") + get("https://b?d=f")).requests
        #expect(requests.map(\.path) == [["c"], []])
        #expect(requests.map { $0.headers["host"] } == ["b:8080", "b"])
        #expect(requests.map { $0.query["d"] } == ["e", "f"])
    }

    @Test func trailersNeverBecomeHeaders() throws {
        let request = try #require(parse(chunked("0\r\nAuthorization: x\r\n\r\n")).requests.first)
        #expect(request.headers["authorization"] == nil)
    }

    @Test func persistenceFollowsTheVersionAndTheConnectionHeader() {
        let input = get("/") + get("/", "Connection: TE, Close\r\n") + "GET / HTTP/1.0\r\n\r\n" + samples[3]
        #expect(parse(input).styles.map(\.keepsAlive) == [true, false, false, true])
    }

    @Test func continueIsOfferedOnlyForAnAcceptableBody() {
        #expect(parse(post("Expect: 100-continue\r\nContent-Length: 1")).events == [.continueExpected])
        #expect(parse("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n").events.isEmpty)
        let oversized = parse(post("Expect: 100-continue\r\nContent-Length: 2000000"))
        #expect(oversized.events.isEmpty && oversized.refusal?.status == 413)
    }

    @Test(arguments: [
        "Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding:\r\nContent-Length: 1",
        "Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1, 2", "Content-Length: 1,", "Content-Length:",
        "Content-Length: +1", "Content-Length: -1", "Content-Length: 0x1", "Content-Length: 1 1",
        "Content-Length: 1, 1", "Content-Length: 1\r\nContent-Length: 1", "Transfer-Encoding: chunked\t",
        "Transfer-Encoding: chunked, gzip", "Transfer-Encoding: identity", "Transfer-Encoding: ,chunked",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
    ])
    func ambiguousFramingIsRefused(headers: String) {
        #expect(parse(post(headers, "0\r\n\r\n")).refusal?.code == "ambiguous_framing")
    }

    @Test(arguments: [
        post("A: b\r\n c"), post("A : b"), post("A"), post(": b"), post("A: b\rC: d"), post("A: b\nC: d"),
        post("A: \0"), post("É: b"), post("Host: b"), "GET / HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\n", "\rGET",
        "GET /\r\n\r\n", "GET  HTTP/1.1\r\n\r\n", "GET\r\n\r\n", "GET / FTP/1.1\r\n\r\n", " GET", "\u{16}\u{3}\u{1}",
        get("/a b"), get(" /"), get("/\t"), get("a"), get("?a"), get("ftp://a/"), get("http:///"), get("http://u@a/"),
    ])
    func aMalformedHeadIsRefused(text: String) {
        #expect(parse(text).refusal?.code == "malformed_request")
    }

    @Test(arguments: [
        "\r\n", "g\r\n", "-1\r\n", "+1\r\n", "0x1\r\n", " 1\r\n", "1 \r\n", "1\n", "1;a\nb\r\n", "1;\0\r\n",
        "1\r\nab\r\n", "1\r\na\n", "0\r\n\n", "1;" + String(repeating: "x", count: BodyDecoder.chunkLineBytes),
    ])
    func aMalformedChunkIsRefused(body: String) {
        #expect(parse(chunked(body)).refusal?.code == "malformed_chunk")
    }

    @Test(arguments: [
        ("PRI * HTTP/2.0\r\n\r\n", 505), (post("Transfer-Encoding: gzip, chunked"), 501), (post("Expect: more"), 417),
        ("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 400), (chunked("0\r\nA : b\r\n\r\n"), 400),
        (post("Content-Length: 99999999999999999999"), 413), (chunked("1\r\na\r\n7fffffffffffffff\r\n"), 413),
        (chunked("ffffffffffffffff1\r\n"), 413),
    ])
    func otherRefusalsHaveTheirOwnStatus(text: String, status: Int) {
        #expect(parse(text).refusal?.status == status)
    }

    @Test func eachLimitAdmitsItsOwnValueAndNoMore() {
        let trailers = "A: \(String(repeating: "b", count: 93))\r\n\r\n"
        let cases: [(text: String, limit: WritableKeyPath<HTTPLimits, Int>, size: Int, status: Int)] = [
            (samples[0], \.headerBytes, samples[0].utf8.count, 431),
            (samples[0], \.headerCount, 2, 431),
            (samples[1], \.bodyBytes, 5, 413),
            (samples[2], \.bodyBytes, 15, 413),
            (chunked("0\r\n" + trailers), \.headerBytes, 100, 431),
        ]
        for (text, limit, size, status) in cases {
            #expect(parse(text, limits: limits { $0[keyPath: limit] = size }).requests.count == 1)
            #expect(parse(text, limits: limits { $0[keyPath: limit] = size - 1 }).refusal?.status == status)
        }
    }

    /// Rescanning the input for each byte would take hours at this size.
    @Test(.timeLimit(.minutes(1))) func aHugeRequestCanArriveAByteAtATime() {
        let filler = String(repeating: "x", count: 200_000)
        let text = post("A: \(filler)\r\nContent-Length: \(filler.count)", filler)
        #expect(parse(text, limits: limits { $0.headerBytes = 300_000 }).requests.first?.body.count == filler.count)
    }
}
