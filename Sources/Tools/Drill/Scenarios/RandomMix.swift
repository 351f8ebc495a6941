import TocsinReplication

/// Draws rounds of faults from a seed. Each round ends with a whole cluster.
///
/// A round has two faults that overlap, or one that destroys data. Beside another fault, that one could take a
/// message's only copy, and no promise covers such a message.
struct RandomMix {
    private typealias Episode = (fault: [Scenario.Action], repair: [Scenario.Action])

    private var random: SeededGenerator

    init(seed: UInt64) {
        random = SeededGenerator(seed: seed)
    }

    mutating func round(among numbers: [Int]) -> [Scenario.Action] {
        let nodes = numbers.shuffled(using: &random).map(Scenario.Target.number)
        guard nodes.count >= 3 else { return [] }
        guard Int.random(in: 0..<4, using: &random) > 0 else { return destruction(of: nodes[0]) + [.settle] }
        let first = episode(nodes[0], peer: nodes[2])
        let second = episode(nodes[1], peer: nodes[2])
        return first.fault + [pause(200...1_500)] + second.fault + [pause(1_000...4_000)] + second.repair + first.repair
            + [.settle]
    }

    private mutating func episode(_ node: Scenario.Target, peer: Scenario.Target) -> Episode {
        let offset = (Bool.random(using: &random) ? 3 : -3) * 86_400_000
        let episodes: [Episode] = [
            ([.apply(.kill, [node])], [.apply(.start, [node])]),
            ([.apply(.stop, [node])], [.apply(.start, [node])]),
            ([.apply(.freeze, [node])], [.apply(.thaw, [node])]),
            ([.apply(.fillDisk, [node])], [.apply(.freeDisk, [node])]),
            ([.apply(.split, [node])], [.heal]),
            ([.cut(from: node, to: peer)], [.heal]),
            ([.skew(node, milliseconds: offset)], [.skew(node, milliseconds: 0)]),
        ]
        return episodes[Int.random(in: episodes.indices, using: &random)]
    }

    private mutating func destruction(of node: Scenario.Target) -> [Scenario.Action] {
        let loss: Scenario.Verb = Bool.random(using: &random) ? .wipe : .restore
        return (loss == .restore ? [.apply(.backup, [node])] : []) + [
            pause(1_000...2_000), .apply(.kill, [node]), .apply(loss, [node]), pause(500...2_000),
            .apply(.start, [node]),
        ]
    }

    private mutating func pause(_ milliseconds: ClosedRange<Int>) -> Scenario.Action {
        .wait(milliseconds: .random(in: milliseconds, using: &random))
    }
}
