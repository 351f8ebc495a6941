import Testing

@testable import TocsinReplication

@Suite struct PlacementTests {
    private func placement(nodeCount: Int, zoneCount: Int = 0) -> [[NodeName]] {
        let members = (0..<nodeCount).map {
            Placement.Member(name: NodeName(stringLiteral: "n\($0)"), zone: zoneCount == 0 ? "" : "z\($0 % zoneCount)")
        }
        return Partition.shards.map { Placement.replicas(of: $0, among: members, count: 3) }
    }

    /// Nodes of different releases must agree on these, or they would look for a partition in different places.
    @Test func hashesAndPlacementsNeverChange() {
        var (word, text) = (Fingerprint(), Fingerprint())
        word.add(UInt64(0))
        text.add(bytes: Array("tocsin-node".utf8))
        #expect(word.value == 0xE220_A839_7B1D_CDAF)
        #expect(text.value == 0x2135_ED12_0359_188A)
        let placement = placement(nodeCount: 5)
        #expect(
            [placement[0], placement[1], placement[255]] == [
                ["n4", "n3", "n1"], ["n1", "n3", "n4"], ["n3", "n1", "n0"],
            ])
    }

    @Test(arguments: [4, 6, 10, 25]) func everyNodeHoldsAboutItsShare(nodeCount: Int) {
        let counts = Dictionary(placement(nodeCount: nodeCount).joined().map { ($0, 1.0) }, uniquingKeysWith: +)
        let share = 256.0 * 3 / Double(nodeCount)
        #expect(counts.count == nodeCount)
        #expect(counts.values.allSatisfy { abs($0 - share) < 3 * share.squareRoot() })
    }

    @Test(arguments: [3, 5, 12], [0, 2, 3]) func aJoinMovesOnlyWhatTheNewcomerWins(nodeCount: Int, zoneCount: Int) {
        let before = placement(nodeCount: nodeCount, zoneCount: zoneCount)
        let after = placement(nodeCount: nodeCount + 1, zoneCount: zoneCount)
        let gainers = zip(before, after).flatMap { Set($1).subtracting($0) }
        #expect(Set(gainers) == [NodeName(stringLiteral: "n\(nodeCount)")])
    }

    @Test(arguments: [2, 3, 4]) func replicasSpanAsManyZonesAsTheyCan(zoneCount: Int) {
        for replicas in placement(nodeCount: 9, zoneCount: zoneCount) {
            let zones = replicas.compactMap { Int($0.description.dropFirst()) }.map { $0 % zoneCount }
            #expect(Set(replicas).count == 3)
            #expect(Set(zones).count == min(3, zoneCount))
        }
    }

    @Test func theOrderOfWorkersDoesNotDependOnHowTheyAreListed() {
        let scope = Scope(high: 7, low: 9)
        #expect(Placement.ranked(["a", "b", "c"], for: scope) == Placement.ranked(["c", "a", "b"], for: scope))
    }
}
