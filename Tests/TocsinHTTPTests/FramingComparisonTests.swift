import Foundation
import Testing
import TocsinReplication

@testable import TocsinHTTP

/// A request that two parsers cut differently can be smuggled past a proxy, so Tocsin must not take it.
struct FramingComparisonTests {
    private static let lengths = [
        "5", "05", "0000000000000000000000005", "+5", "-5", "5 ", "\t5", "5\t", "5,", "5, 5", "5,6", "0x5", "5.0",
        "5 5", "",
        "5;a", "18446744073709551621", "5\u{B}", "5\u{A0}",
    ]
    private static let codings = [
        "chunked", "Chunked", "\tchunked\t", "chunked ", "chunked,", ",chunked", "chunked, chunked", "gzip, chunked",
        "chunked, gzip", "identity", "xchunked", "chunked;q=1", "\"chunked\"", "", "\u{B}chunked", "\r\n chunked",
    ]
    private static let chunkLines = [
        "5", "005", "000000000000000000000005", "5 ", "5\t", " 5", "+5", "0x5", "5_0", "5;", "5;a", "5;a=b",
        "5;a=\"b\"",
        "5 ;a", "5; a", "5;a =b", "5;a=", "5;=b", "5;a;b=c", "5;;a", "5;a=\"b", "5;a=\"b\\\"\"", "5;a=\"b\"c",
        "5;a=b c",
        "5;a=\"\n\"", "5;a\r", "5;\u{E9}", "5;a=(b)", "4", "6",
    ]
    private static let endings = [
        "0\r\n\r\n", "00\r\n\r\n", "0;a\r\n\r\n", "0\n\n", "0\r\n\n", "0\r\nA: b\r\n\r\n", "0\r\nA\r\n\r\n",
        "0\r\nA: b\r\n c\r\n\r\n", "0\r\nContent-Length: 5\r\n\r\n", "0\r\nContent-Length: x\r\n\r\n",
        "0\r\nTransfer-Encoding: chunked\r\n\r\n", "0\r\nTransfer-Encoding: gzip\r\n\r\n", "0\r\n\r\n\r\n", "0\r\n",
    ]
    private static let ordinary = [post("Content-Length: 5", "hello"), chunked("2\r\nhe\r\n3;a=b\r\nllo\r\n0\r\n\r\n")]

    private static var cases: [String] {
        let chunks = "5\r\nhello\r\n0\r\n\r\n"
        let headers =
            lengths.map { "Content-Length: \($0)" } + codings.map { "Transfer-Encoding: \($0)" }
            + ["Content-Length : 5", " Content-Length: 5", "Content_Length: 5", "Transfer-Encoding\t: chunked", "A: b"]
        let pairs = headers.flatMap { first in
            ["Content-Length: 5", "Transfer-Encoding: chunked"].flatMap { second in
                ["\r\n", "\n", "\r"].flatMap { [first + $0 + second, second + $0 + first] }
            }
        }
        var cases = (headers + pairs).flatMap { [post($0, "hello"), post($0, chunks)] }
        cases += chunkLines.flatMap { line in
            endings.flatMap { end in ["\r\n", "\n", ""].map { chunked("\(line)\r\nhello\($0)\(end)") } }
        }
        cases += ordinary.flatMap { ["\r\n" + $0, "\n" + $0, $0 + "\r\n", $0.replacing("POST", with: "GET")] }
        return cases + damaged
    }

    /// Only what follows the Host header is damaged: the parsers also differ on methods and URLs, which frame nothing.
    private static var damaged: [String] {
        var random = SeededGenerator(seed: 1)
        let telling = Array("\r\n \t:;,=\"\\05f\0".unicodeScalars)
        return (0..<5000).map { round in
            var scalars = Array(ordinary[round % ordinary.count].unicodeScalars)
            for _ in 0...round % 3 {
                let index = Int.random(in: "POST / HTTP/1.1\r\nHost: a".utf8.count..<scalars.count, using: &random)
                let filling = telling.shuffled(using: &random).prefix(.random(in: 0...2, using: &random))
                scalars.replaceSubrange(index..<index + .random(in: 0...1, using: &random), with: filling)
            }
            return String(String.UnicodeScalarView(scalars))
        }
    }

    @Test func noRequestIsTakenThatH11AndHTTPToolsCutDifferently() throws {
        let streams = (Self.ordinary + Self.cases).map { $0 + get("/next") }
        var disagreementCount = 0
        for (stream, theirs) in zip(streams, try requestsByOtherParsers(in: streams)) {
            let transcript = ParserTranscript(stream.unicodeScalars.map { UInt8($0.value) })
            let ours = transcript.requests.map {
                "\($0.method) " + String(decoding: $0.body.map(UInt16.init), as: UTF16.self)
            }
            let agreed = zip(theirs[0], theirs[1]).prefix { $0 == $1 }.map(\.0)
            if theirs[0] != theirs[1] { disagreementCount += 1 }
            // A damaged body can leave letters in front of the next method, which httptools alone has a list of.
            let known = ours.prefix { $0.hasPrefix("GET ") || $0.hasPrefix("POST ") }
            #expect(agreed.starts(with: known), "\(stream.debugDescription): \(theirs)")
            if Self.ordinary.contains(where: { stream == $0 + get("/next") }) {
                #expect(ours == ["POST hello", "GET "])
            }
        }
        #expect(disagreementCount > 100)
    }

    private func requestsByOtherParsers(in streams: [String]) throws -> [[[String]]] {
        let root = URL(filePath: #filePath).appending(path: "../../..").standardized
        let (python, input, output) = (Process(), Pipe(), Pipe())
        python.executableURL = root.appending(path: ".build/python/bin/python")
        python.arguments = [root.appending(path: "Tests/StandIns/framing.py").path]
        (python.standardInput, python.standardOutput) = (input, output)
        try python.run()
        try input.fileHandleForWriting.write(contentsOf: JSONEncoder().encode(streams))
        try input.fileHandleForWriting.close()
        let found = try JSONDecoder().decode([[[String]]].self, from: output.fileHandleForReading.readToEnd() ?? Data())
        try #require(found.count == streams.count)
        return found
    }
}
