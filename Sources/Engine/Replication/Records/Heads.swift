/// For each origin of one partition, the sequence number up to which nothing is lacking.
///
/// This one vector serves replication, clients' cursors, push progress and handover.
package struct Heads: Hashable, Sendable {
    /// Sorted by origin. Each origin is there once, with a sequence number above zero.
    package private(set) var dots: [Dot] = []

    package init() {}

    package init(_ dots: some Sequence<Dot>) {
        for dot in dots.sorted() { advance(to: dot) }
    }

    /// Zero for an origin that has not been seen.
    package subscript(origin: Origin) -> Int64 {
        get {
            let index = place(of: origin)
            return index < dots.count && dots[index].origin == origin ? dots[index].sequence : 0
        }
        set {
            let index = place(of: origin)
            let isKnown = index < dots.count && dots[index].origin == origin
            if newValue <= 0 {
                if isKnown { dots.remove(at: index) }
            } else if isKnown {
                dots[index] = Dot(origin, newValue)
            } else {
                dots.insert(Dot(origin, newValue), at: index)
            }
        }
    }

    package var isEmpty: Bool { dots.isEmpty }
    package var count: Int { dots.count }

    package func covers(_ dot: Dot) -> Bool { self[dot.origin] >= dot.sequence }
    package func covers(_ other: Heads) -> Bool { other.dots.allSatisfy(covers) }

    package mutating func advance(to dot: Dot) {
        if !covers(dot) { self[dot.origin] = dot.sequence }
    }

    /// The pointwise maximum.
    package func union(_ other: Heads) -> Heads {
        if covers(other) { return self }
        return other.covers(self) ? other : Heads(dots + other.dots)
    }

    /// The pointwise minimum.
    package func intersection(_ other: Heads) -> Heads {
        other.covers(self) ? self : Heads(dots.map { Dot($0.origin, min($0.sequence, other[$0.origin])) })
    }

    /// How many writes `other` has that these heads lack.
    package func distance(to other: Heads) -> Int64 {
        other.dots.reduce(0) { total, head in
            let lacking = max(0, head.sequence - self[head.origin])
            return min(total + lacking, ByteReader.numberLimit)
        }
    }

    /// The index at which an origin is, or would be inserted.
    private func place(of origin: Origin) -> Int {
        var low = 0
        var high = dots.count
        while low < high {
            let middle = (low + high) / 2
            if dots[middle].origin < origin { low = middle + 1 } else { high = middle }
        }
        return low
    }
}
