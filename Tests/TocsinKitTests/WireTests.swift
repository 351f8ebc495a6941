import Foundation
import Testing
import TocsinModel
import TocsinReplication
import TocsinZlib

@testable import TocsinKit
@testable import TocsinMonitoring

struct WireTests {
    private func event(_ change: Change) -> String { "data: \(String(decoding: JSON.encode(change), as: UTF8.self))\n" }

    @Test(arguments: [1, 2, 7, 100, 10_000])
    func aStreamGivesOnlyChangesThatACursorStandsFor(size: Int) throws {
        let text = """
            event: open\ndata: {}\nid: 0\n\n: keep-alive\n\nevent: gap\r\ndata: {}\r\n\r\n\(event(.message("é")))
            \(event(.read("é")))id: 1\n\nevent: future\ndata: [\n\nevent: incomplete\ndata: {}\n
            \(event(.message("cut off")))id: 2\n
            """
        var (parser, pages, bytes) = (EventParser(), [SyncPage](), Array(text.utf8)[...])
        while !bytes.isEmpty {
            if let page = try parser.read(Array(bytes.prefix(size))) { pages.append(page) }
            bytes = bytes.dropFirst(size)
        }
        #expect(pages.flatMap(\.changes) == [.message("é"), .read("é")] && pages.last?.cursor == "1")
        #expect(pages.last?.gap == true && parser.isIncomplete && !parser.isReset)
    }

    @Test func theCursorOfAResetIsNeverTaken() throws {
        var parser = EventParser()
        #expect(
            try parser.read(Array("event: reset\ndata: {}\nid: start\n\n\(event(.read("a")))id: 1\n\n".utf8)) == nil)
        #expect(parser.isReset)
    }

    @Test func aStreamThatMakesNoSenseFails() {
        for bytes in [Array("data: {\"kind\": 1}\n\n".utf8), [UInt8](repeating: 120, count: Reply.byteLimit + 1)] {
            var parser = EventParser()
            #expect(throws: Reply.Failure.self) { try parser.read(bytes) }
        }
    }

    @Test(arguments: 1...200 as ClosedRange<UInt64>)
    func anyTextStaysInItsPlaceInALine(seed: UInt64) throws {
        var random = SeededGenerator(seed: seed)
        func text() -> String {
            let scalars = Array(" ,=\"\\\n\r\t\0#aé\u{301}🚀".unicodeScalars)
            return (0...Int.random(in: 0..<6, using: &random)).map { _ in
                String(scalars.randomElement(using: &random) ?? "a")
            }.joined()
        }
        let (name, key, value, outcome) = (text(), text(), text(), text())
        let line = AvailabilityPoint(
            measurement: name, tags: [key: value], duration: .microseconds(seed),
            outcome: .init(stringLiteral: outcome), nanoseconds: 5
        ).line
        let gzip = try #require(Gzip.deflate(Array(line.utf8)))
        var (parser, point) = (LineParser(try Gzip.inflate(gzip, byteLimit: 1000), precision: .nanoseconds), Point())
        try #require(try parser.read(into: &point), "\(line)")
        guard case .string(let read) = point.fields.last?.value else { throw Reply.Failure(reason: line) }
        let found = ([point.measurement] + point.tags.flatMap { [$0.key, $0.value] } + [read]).map(
            \.string.removingPercentEncoding)
        #expect(found == [name, key, value, outcome] && point.nanoseconds == 5)
        #expect(point.fields.first?.value == .float(Double(seed) / 1e6))
        #expect(try !parser.read(into: &point))
    }

    @Test(arguments: [
        ("", "/"), ("/v2/orders/42/", "/v2/orders/:id"),
        ("/u/0b1e7c1a-9f3d-4c55-8a77-52d1f0e6b9aa/oauth2", "/u/:id/oauth2"),
        ("/users/ana@example.com?q=1", "/users/:id"), ("/m/0aZk3TqxLmPX/read", "/m/:id/read"),
    ])
    func idsInAPathDoNotMakeSeriesOfTheirOwn(path: String, expected: String) throws {
        #expect(AvailabilityPoint.path(of: try #require(URL(string: "https://a.example" + path))) == expected)
    }

    @Test func addressesAreReadAsTyped() throws {
        #expect(
            try NodeAddress.list(" a.example/, HTTP://10.0.0.2:7700 [::1]:80/base/").map(\.absoluteString) == [
                "https://a.example", "http://10.0.0.2:7700", "https://[::1]:80/base",
            ])
        for text in [
            "", ",", "ftp://a.example", "https://", "https://ana:secret@a.example", "a.example?x", "a.example:0",
        ] {
            let error = #expect(throws: TocsinError.self, "\(text)") { try NodeAddress.list(text) }
            #expect(error?.description.contains("secret") == false)
        }
    }

    @Test func aDateHeaderIsRead() {
        #expect(Timestamp(header: "Sun, 06 Nov 1994 08:49:37 GMT")?.description == "1994-11-06T08:49:37.000Z")
        #expect(Timestamp(header: "Sun, 31 Feb 1994 08:49:37 GMT") == nil && Timestamp(header: "0") == nil)
    }
}
