import Testing

@testable import TocsinModel

struct JSONValueTests {
    private func parse(_ json: String) throws -> JSONValue { try JSON.parse(Array(json.utf8)) }

    @Test func aFieldIsFoundByItsWholeNameAtItsOwnLevel() throws {
        let object = try parse(#"{"inner":{"tags":1},"type":2,"t\u0061gs": [ "a\n", {} ] }"#)
        #expect(object["tags"]?.raw == Array(#"[ "a\n", {} ]"#.utf8)[...])
        #expect(object["tags"]?.elements.map(\.string) == ["a\n", nil])
        #expect(object["tabs"] == nil && object["tags"]?["a"] == nil)
    }

    @Test(arguments: [0, 40]) func anExactKeyBeatsOneInAnotherCase(otherFieldCount: Int) throws {
        struct Fields: Decodable, Equatable {
            var title: String?
            var body: String?
        }
        let others = (0..<otherFieldCount).map { "\"k\($0)\":0," }.joined()
        let object = try parse("{" + others + #""Title":"a","title":"b","BODY":"c","Body":"d"}"#)
        #expect(try object.decode(Fields.self, keys: .anyCase) == Fields(title: "b", body: "c"))
        #expect(try object.decode(Fields.self) == Fields(title: "b"))
    }

    @Test func aDraftTakesKeysInAnyCaseUnlessTheyMeanSomethingElse() throws {
        let capitalized = try MessageDraft(json: Array(#"{"Body":"disk full","Priority":5}"#.utf8))
        #expect(capitalized == MessageDraft(body: "disk full", priority: 5))
        #expect(try MessageDraft(json: Array(#"{"body":"b","Type":"Alarm"}"#.utf8)) == MessageDraft(body: "b"))
    }

    @Test(
        arguments: [
            ("9007199254740993", 9_007_199_254_740_993), ("9007199254740993.0", 9_007_199_254_740_993),
            ("9.223372036854775807e18", .max), ("-92233720368547758080e-1", .min), ("1e18", 1_000_000_000_000_000_000),
            ("9223372036854775808", nil), ("-9223372036854775809", nil), ("9007199254740993.5", nil), ("1e999", nil),
        ] as [(String, Int64?)])
    func largeWholeNumbersAreExact(json: String, expected: Int64?) throws {
        #expect(try parse(json).integer(Int64.self) == expected)
    }

    @Test func aQuoteOrAnEscapeIsSeenAtEveryOffset() throws {
        for count in 0...24 {
            let padding = String(repeating: "x", count: count)
            let texts = try parse("[\"\(padding)\",\"\(padding)\\\"é\",\"\(padding)é\"]").elements.map(\.string)
            #expect(texts == [padding, padding + "\"é", padding + "é"])
        }
    }

    @Test func sizeAndTheNumberOfValuesAreLimited() throws {
        let json = Array("[1,2,3]".utf8)
        #expect(try JSONIndex(json, limits: .init(byteCount: 7, entryCount: 4)).entries.count == 4)
        #expect(throws: Problem.self) { try JSONIndex(json, limits: .init(byteCount: 6)) }
        #expect(throws: Problem.self) { try JSONIndex(json, limits: .init(entryCount: 3)) }
    }

    @Test func aNumberThatDoesNotFitIsNamedByItsPath() throws {
        let document = try parse(#"{"a":[{"b":1},{"c":2,"b":256}]}"#)
        let problem = #expect(throws: Problem.self) { try document.decode([String: [[String: UInt8]]].self) }
        #expect(problem?.detail == "The field 'a[1].b' must be a whole number from 0 to 255.")
    }

    @Test(arguments: [
        (JSONWriter.Escaping.standard, "\\u0008\\u000c\\n\\u007f\\u0085\u{9B}\\u2028\u{202E}/"),
        (.canonical, "\\b\\f\\n\u{7F}\\u0085\u{9B}\\u2028\u{202E}/"),
        (.terminal, #"\u0008\u000c\n\u007f\u0085\u009b\u2028\u202e/"#),
    ])
    func eachEscapingKeepsItsBytes(escaping: JSONWriter.Escaping, expected: String) {
        var writer = JSONWriter(escaping: escaping)
        writer.string("\u{8}\u{C}\n\u{7F}\u{85}\u{9B}\u{2028}\u{202E}/")
        #expect(writer.bytes == Array("\"\(expected)\"".utf8))
    }

    @Test(arguments: [("{}", #"{"b":-120}"#), (#"{"a":1}"#, #"{"a":1,"b":-120}"#)])
    func anEndedObjectTakesMoreFields(object: String, expected: String) {
        var writer = JSONWriter(reopening: Array(object.utf8))
        writer.field("b", -120)
        writer.endObject()
        #expect(writer.bytes == Array(expected.utf8))
    }
}
