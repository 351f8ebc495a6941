import TocsinReplication

/// A set of dots, in order. In a fan-out every recipient has one, and that takes no allocation.
package struct Holes: Hashable, Sendable, RandomAccessCollection {
    private var least: Dot?
    private var others: [Dot] = []

    package init() {}

    package init(_ dots: some Sequence<Dot>) {
        for dot in dots.sorted() { insert(dot) }
    }

    package var startIndex: Int { 0 }
    package var endIndex: Int { least == nil ? 0 : others.count + 1 }

    package subscript(index: Int) -> Dot {
        guard index == 0, let least else { return others[index - 1] }
        return least
    }

    package func contains(_ dot: Dot) -> Bool { least == dot || indexAmongOthers(of: dot) != nil }

    mutating func insert(_ dot: Dot) {
        guard !contains(dot) else { return }
        if let least {
            let later = Swift.max(least, dot)
            others.insert(later, at: place(of: later))
        }
        least = Swift.min(least ?? dot, dot)
    }

    mutating func remove(_ dot: Dot) {
        if least == dot {
            least = others.isEmpty ? nil : others.removeFirst()
        } else if let index = indexAmongOthers(of: dot) {
            others.remove(at: index)
        }
    }

    private func indexAmongOthers(of dot: Dot) -> Int? {
        let index = place(of: dot)
        return index < others.count && others[index] == dot ? index : nil
    }

    /// Where in `others` a dot is, or would be inserted.
    private func place(of dot: Dot) -> Int {
        var low = 0
        var high = others.count
        while low < high {
            let middle = (low + high) / 2
            if others[middle] < dot { low = middle + 1 } else { high = middle }
        }
        return low
    }
}
