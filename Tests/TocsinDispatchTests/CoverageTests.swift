import Testing
import TocsinReplication

@testable import TocsinDispatch

@Suite struct CoverageTests {
    @Test(arguments: UInt64(1)...50) func aUnionCoversExactlyWhatEitherSideDoes(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        let dots = (0..<12).map { Dot(Origin(rawValue: $0 % 2), $0 / 2 + 1) }
        func coverage() -> Coverage {
            let heads = Heads(dots.filter { _ in random.next() % 3 == 0 })
            return Coverage(heads: heads, holes: Set(dots.filter { heads.covers($0) && random.next() % 3 == 0 }))
        }
        let (first, second) = (coverage(), coverage())
        let union = first.union(second)
        #expect(union == second.union(first) && union == union.union(first))
        #expect(dots.allSatisfy { union.contains($0) == (first.contains($0) || second.contains($0)) })
        #expect(dots.filter(union.floor.covers).allSatisfy(union.contains))
    }
}
