import Testing
import TocsinReplication

@testable import TocsinFeed

struct CursorPartTests {
    private func heads(origins: Range<Int64>, using random: inout SeededGenerator) -> Heads {
        Heads(origins.map { Dot(Origin(rawValue: $0 &* 0x1234_5678_9ABC_DEF1), .random(in: 0...3, using: &random)) })
    }

    @Test func aPositionSurvivesAnyBaseline() throws {
        var random = SeededGenerator(seed: 2)
        for _ in 0..<200 {
            let position = SourcePosition(
                heads: heads(origins: 0..<30, using: &random), excused: heads(origins: 0..<2, using: &random),
                isAtStart: .random(using: &random), owesTopics: .random(using: &random))
            for baseline in [nil, Baseline(heads(origins: 10..<40, using: &random))] {
                let content = try CursorPart(wireBytes: CursorPart(position, against: baseline).wireBytes)
                #expect(content.place(against: baseline) == position)
            }
        }
    }

    @Test func originsThatStandAtTheBaselineCostNothing() {
        var random = SeededGenerator(seed: 3)
        let heads = heads(origins: 0..<1000, using: &random)
        #expect(CursorPart(SourcePosition(heads: heads), against: Baseline(heads)).wireBytes.count < 20)
    }

    @Test func differencesThatOutrunTheBaselineAreRefused() {
        var random = SeededGenerator(seed: 4)
        let content = CursorPart(SourcePosition(), against: Baseline(heads(origins: 0..<30, using: &random)))
        #expect(content.place(against: Baseline(Heads())) == nil)
    }
}
