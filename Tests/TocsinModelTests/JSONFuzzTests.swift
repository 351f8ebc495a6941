import Testing
import TocsinModel

/// Most pass by returning: the failure that they look for is a trap.
struct JSONFuzzTests {
    private static let rounds = 2000

    private func decodeEveryWay(_ json: [UInt8]) {
        _ = try? JSON.decode(MessageDraft.self, from: json)
        _ = try? JSON.decode([String: String].self, from: json)
        _ = try? JSON.decode([String: Int64].self, from: json)
        _ = try? JSON.decode([String: UInt8].self, from: json)
        _ = try? JSON.decode([String: Double].self, from: json)
    }

    @Test(arguments: [1, 2] as [UInt64])
    func mutatedDocumentsNeverTrap(seed: UInt64) {
        var random = RepeatableGenerator(state: seed)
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
        var random = RepeatableGenerator(state: seed)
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
