import Testing

@testable import TocsinModel

/// Most pass by returning: the failure that they look for is a trap inside Foundation.
struct JSONFuzzTests {
    private struct Generator: RandomNumberGenerator {
        var state: UInt64

        mutating func next() -> UInt64 {
            state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
            return state ^ state >> 32
        }
    }

    private static let rounds = 2000

    private func decodeEveryWay(_ json: [UInt8]) {
        _ = try? JSON.decode(MessageDraft.self, from: json)
        _ = try? JSON.decode([String: String].self, from: json)
        _ = try? JSON.decode([String: Int64].self, from: json)
        _ = try? JSON.decode([String: UInt8].self, from: json)
        _ = try? JSON.decode([String: Double].self, from: json)
    }

    @Test func theDirectReaderAgreesWithTheDecoderOnWhateverItTakes() throws {
        var random = Generator(state: 3)
        let alphabet = Array("{}\":,\\ \n\t0159ab\u{7F}é".utf8)
        var takenCount = 0
        for _ in 0..<5 * Self.rounds {
            var json = Array(#"{"title": "db 1", "priority":4 ,"body":"disk full"}"#.utf8)
            for _ in 0..<Int.random(in: 0...2, using: &random) {
                let index = Int.random(in: json.indices, using: &random)
                let end = index + Int.random(in: 0...1, using: &random)
                json.replaceSubrange(index..<end, with: alphabet.shuffled(using: &random).prefix(1))
            }
            guard let direct = MessageDraft(plainJSON: json) else { continue }
            takenCount += 1
            #expect(
                try JSON.decode(MessageDraft.self, from: json) == direct, "\(String(decoding: json, as: UTF8.self))")
        }
        #expect(takenCount > Self.rounds)
    }

    @Test(arguments: [1, 2] as [UInt64])
    func mutatedDocumentsNeverTrap(seed: UInt64) {
        var random = Generator(state: seed)
        let original = Array(
            #"{"title":"a\u00e9\n🔔","k\ud83d\udd14":[true,null,{}],"type":-12.0e1,"tags":["x",1]}"#.utf8)
        let pieces = #"\ \u \u0000 \ud800 \udc00 " { } [ ] , : - 0 . e E+ null"#.split(separator: " ").map {
            Array($0.utf8)
        }
        for _ in 0..<Self.rounds {
            var json = original
            for _ in 0..<Int.random(in: 1...3, using: &random) {
                let start = Int.random(in: 0...json.count, using: &random)
                let end = min(json.count, start + Int.random(in: 0...2, using: &random))
                let byte = [UInt8.random(in: 0...255, using: &random)]
                json.replaceSubrange(
                    start..<end, with: (pieces + [[], byte, byte, byte]).randomElement(using: &random) ?? [])
            }
            decodeEveryWay(json)
        }
        for length in original.indices { decodeEveryWay(Array(original.prefix(length))) }
    }

    @Test(arguments: [1, 2] as [UInt64])
    func oddNumbersNeverTrap(seed: UInt64) {
        var random = Generator(state: seed)
        func pick(_ choices: String...) -> String { choices.randomElement(using: &random) ?? "" }
        func repeated(_ digit: String) -> String {
            String(repeating: digit, count: .random(in: 1...45, using: &random))
        }
        for _ in 0..<Self.rounds {
            let whole = pick(
                "0", "1", "9007199254740993", "9223372036854775807", "9223372036854775808", repeated("9"),
                "1" + repeated("0"))
            let fraction = pick("", "", ".0", ".5", "." + repeated("0") + "1", "." + repeated("9"), "." + repeated("0"))
            let power = pick(
                "0", "1", "18", "19", "38", "127", "128", "165", "308", "324", "32768", repeated("9"), repeated("0"),
                "\(Int.random(in: 0...60, using: &random))")
            let number = pick("", "-") + whole + fraction + pick("", "e" + power, "E-" + power, "e+" + power)
            decodeEveryWay(Array("{\"\(pick("type", "body", "priority", "tags"))\":\(number)}".utf8))
        }
    }
}
