import Testing
import TocsinReplication

/// Keeps the targets of fuzz.sh in working order, and gives each a short run without a fuzzer's guidance.
struct FuzzTargetTests {
    @Test(arguments: FuzzTarget.all.map(\.name)) func seedsAreAcceptedAndDamageBreaksNoRule(name: String) throws {
        let target = try #require(FuzzTarget.all.first { $0.name == name })
        var random = SeededGenerator(seed: 1)
        for seed in target.seeds {
            #expect(try target.run(seed), "\(seed.text)")
            for _ in 0..<40 {
                var input = seed
                let index = Int.random(in: input.indices, using: &random)
                let filling = (seed + [0, 0x7F, 0xFF]).shuffled(using: &random).prefix(
                    .random(in: 0...2, using: &random))
                input.replaceSubrange(index...index, with: filling)
                #expect(throws: Never.self, "\(input)") { try target.run(input) }
            }
        }
    }
}
