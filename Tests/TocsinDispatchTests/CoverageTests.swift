import Testing
import TocsinReplication

@testable import TocsinDispatch

@Suite struct CoverageTests {
    @Test func holesAreASetInOrder() {
        var random = SeededGenerator(seed: 1)
        var holes = Holes()
        var expected: Set<Dot> = []
        for _ in 0..<500 {
            let dot = Dot(Origin(rawValue: Int64(random.next() % 2)), Int64(random.next() % 3))
            #expect(holes.contains(dot) == expected.contains(dot))
            if random.next() % 2 == 0 {
                holes.insert(dot)
                expected.insert(dot)
            } else {
                holes.remove(dot)
                expected.remove(dot)
            }
            #expect(Array(holes) == expected.sorted() && holes == Holes(expected))
        }
    }

    @Test(arguments: UInt64(1)...50) func aUnionCoversExactlyWhatEitherSideDoes(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        let dots = (0..<12).map { Dot(Origin(rawValue: $0 % 2), $0 / 2 + 1) }
        func coverage() -> Coverage {
            let heads = Heads(dots.filter { _ in random.next() % 3 == 0 })
            return Coverage(heads: heads, holes: Holes(dots.filter { heads.covers($0) && random.next() % 3 == 0 }))
        }
        let (first, second) = (coverage(), coverage())
        let union = first.union(second)
        #expect(union == second.union(first) && union == union.union(first))
        #expect(dots.allSatisfy { union.contains($0) == (first.contains($0) || second.contains($0)) })
        #expect(dots.filter(union.floor.covers).allSatisfy(union.contains))
    }
}
