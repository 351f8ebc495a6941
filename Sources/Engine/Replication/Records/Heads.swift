/// For each origin of one partition, the sequence number up to which nothing is lacking.
///
/// This one vector serves replication, clients' cursors, push progress and handover.
package struct Heads: Hashable, Sendable {
    private var sequences: [Origin: Int64] = [:]

    package init() {}

    package init(_ dots: some Sequence<Dot>) {
        for dot in dots { advance(to: dot) }
    }

    /// Zero for an origin that has not been seen.
    package subscript(origin: Origin) -> Int64 {
        get { sequences[origin] ?? 0 }
        set { sequences[origin] = newValue > 0 ? newValue : nil }
    }

    package var isEmpty: Bool { sequences.isEmpty }
    package var count: Int { sequences.count }

    /// Sorted by origin.
    package var dots: [Dot] { sequences.map(Dot.init).sorted() }

    package func covers(_ dot: Dot) -> Bool { self[dot.origin] >= dot.sequence }
    package func covers(_ other: Heads) -> Bool { other.sequences.allSatisfy { self[$0.key] >= $0.value } }

    package mutating func advance(to dot: Dot) {
        if !covers(dot) { sequences[dot.origin] = dot.sequence }
    }

    /// The pointwise maximum.
    package func union(_ other: Heads) -> Heads {
        var result = self
        result.sequences.merge(other.sequences, uniquingKeysWith: max)
        return result
    }

    /// The pointwise minimum.
    package func intersection(_ other: Heads) -> Heads {
        Heads(sequences.lazy.map { Dot($0.key, min($0.value, other[$0.key])) })
    }

    /// How many writes `other` has that these heads lack.
    package func distance(to other: Heads) -> Int64 {
        other.sequences.reduce(0) { total, head in
            let lacking = max(0, head.value - self[head.key])
            return min(total + lacking, ByteReader.numberLimit)
        }
    }
}
