import Testing
import TocsinReplication

@testable import TocsinMonitoring

extension Summary {
    init(numbers: [Double] = [], texts: [String] = []) {
        self.init()
        for number in numbers { add(number) }
        for text in texts { add(text) }
    }
}

struct SummaryTests {
    @Test(arguments: 1...20 as ClosedRange<UInt64>)
    func partsThatCrossedTheWireMergeIntoTheWhole(seed: UInt64) throws {
        var random = SeededGenerator(seed: seed)
        let scale = [1e-9, 1, -1, 1e15][Int(seed % 4)]
        let parts = (0..<12).map { _ in
            (0..<[1, 1, 2, 300].shuffled(using: &random)[0]).map { _ in scale / .random(in: 0.001...1, using: &random) }
        }
        var merged = Summary()
        for part in parts.shuffled(using: &random) {
            merged.merge(try Summary(wireBytes: Summary(numbers: part).wireBytes))
        }
        let all = parts.joined().sorted()
        let (mean, p95) = (all.reduce(0, +) / Double(all.count), all[(all.count * 95 + 99) / 100 - 1])
        #expect(merged.count == all.count && merged.min == all.first && merged.max == all.last)
        #expect(abs(try #require(merged.mean) / mean - 1) < 1e-12)
        #expect(abs(try #require(merged.p95) / p95 - 1) <= 0.004)
    }

    @Test func theLargestNumbersDoNotOverflow() {
        let largest = Double.greatestFiniteMagnitude
        let summary = Summary(numbers: Array(repeating: largest, count: 40))
        #expect(summary.p95 == largest && summary.mean ?? 0 > largest * 0.999 && summary.mean?.isFinite == true)
    }

    @Test func aCommonStringIsToldApartHoweverManyRareOnesCameFirst() throws {
        let summary = Summary(texts: (0..<1000).map(String.init) + ["ok", "ok", "ok"])
        let copy = try Summary(wireBytes: summary.wireBytes)
        #expect(copy.count == 1003 && copy.texts.count == Summary.textLimit)
        #expect(copy.texts["ok"] == 3 && copy.mean == nil)
    }

    @Test func damagedBytesGiveAnErrorOrFiniteFigures() {
        var random = SeededGenerator(seed: 1)
        let sound = Summary(numbers: (1...40).map(Double.init), texts: ["a", "b"]).wireBytes
        for _ in 0..<3000 {
            var bytes = sound
            for _ in 0..<3 { bytes[.random(in: bytes.indices, using: &random)] = .random(in: 0...255, using: &random) }
            guard var summary = try? Summary(wireBytes: bytes) else { continue }
            summary.merge(summary)
            #expect([summary.mean, summary.min, summary.max, summary.p95].allSatisfy { $0?.isFinite ?? true })
        }
    }
}
