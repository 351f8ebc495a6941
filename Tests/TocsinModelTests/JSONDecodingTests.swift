import Testing
import TocsinModel

struct JSONDecodingTests {
    private struct Request: Decodable {
        let name: String
        let count: Int?
        let ratio: Double?
        let roles: [Role]?
        let labels: [String: String]?
        let at: Timestamp?
    }

    private func problem(_ json: String) throws -> Problem {
        try #require(throws: Problem.self) { try JSON.decode(Request.self, from: Array(json.utf8)) }
    }

    @Test(
        arguments: [[0xE9], [0xF0, 0x9F, 0x94], [0xC0, 0x80], [0xED, 0xA0, 0x80], [0x80, 0xC3, 0xA9]] as [[UInt8]])
    func invalidUTF8IsRepairedInKeysAndValues(bytes: [UInt8]) throws {
        let json = Array("{\"".utf8) + bytes + Array("\":\"".utf8) + bytes + Array("\"}".utf8)
        let repaired = String(decoding: bytes, as: UTF8.self)
        #expect(try JSON.decode([String: String].self, from: json) == [repaired: repaired])
    }

    @Test(arguments: [
        ("a\r\nb\tc\u{1B}\0", "a\r\nb\tc\u{1B}\0"), (#"\ud83d\uDD14"#, "🔔"), (#"\ud83d"#, "\u{FFFD}"),
        (#"\udd14\ud83d\u0041"#, "\u{FFFD}\u{FFFD}A"), (#"\\ud83d\/"#, #"\ud83d/"#),
    ])
    func sloppyStringsAreMended(written: String, meant: String) throws {
        #expect(try JSON.decode(String.self, from: Array("\"\(written)\"".utf8)) == meant)
    }

    @Test func aNumberMayHave100Digits() throws {
        #expect(try JSON.decode([Double].self, from: Array("[1\(String(repeating: "0", count: 99))]".utf8)) == [1e99])
    }

    @Test func nestingStopsAt64() throws {
        func nested(_ depth: Int) -> String {
            "{\"name\":\"[[\",\"x\":" + String(repeating: "[", count: depth - 1)
                + String(repeating: "]", count: depth - 1) + "}"
        }
        #expect(try JSON.decode(Request.self, from: Array(nested(64).utf8)).name == "[[")
        #expect(try problem(nested(65)).detail.contains("deeper than 64"))
        #expect(try problem(nested(100_000)).detail.contains("deeper than 64"))
    }

    @Test(arguments: [
        ("", "is empty"), (#"{"name":"a""#, "ends too soon"), ("{name:a}", "column 2: expected a key in double quotes"),
        ("{\n \"é\": x}", "line 2, column 7"), (#"{"name":"C:\Users"}"#, "backslash"), (#"{"\u12":1}"#, "backslash"),
        (#"{"name":"say "hi""}"#, "a quote inside"), (#"{"count":007}"#, "leading zeros"), (#"{"count":-}"#, "number"),
        (#"{"count":1.}"#, "number"), ("{}{}", "nothing more"), ("[]", "must be an object"), ("name=a", "a value"),
        ("[" + String(repeating: "1", count: 101) + "]", "longer than 100"),
    ])
    func badSyntaxIsExplained(json: String, explanation: String) throws {
        let problem = try problem(json)
        #expect(problem.status == 400 && problem.code == "invalid_json")
        #expect(problem.detail.contains(explanation))
    }

    @Test(arguments: [
        ("{}", "'name' is required"), (#"{"name":null}"#, "'name' must be a string"),
        (#"{"name":"a","count":"1"}"#, "'count' must be a whole number"),
        (#"{"name":"a","count":1.5}"#, "'count' must be a whole number"),
        (#"{"name":"a","count":99999999999999999999}"#, "'count' must be a whole number"),
        (#"{"name":"a","ratio":1e999}"#, "out of its field's range"),
        (#"{"name":"a","roles":{}}"#, "'roles' must be an array"),
        (#"{"name":"a","roles":["reader","x"]}"#, "'roles[1]' is invalid. It must be one of reader, publisher"),
        (#"{"name":"a","labels":{"k":1}}"#, "'labels.k' must be a string"), (#"{"name":"a","at":5}"#, "RFC 3339"),
    ])
    func aBadFieldIsNamed(json: String, explanation: String) throws {
        let problem = try problem(json)
        #expect(problem.status == 400 && problem.code == "invalid_field")
        #expect(problem.detail.contains(explanation))
    }
}
