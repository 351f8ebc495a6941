/// Work that waits its turn, each piece once. A `Set` alone will not do: its `popFirst` searches from the first
/// bucket every time, so emptying one takes quadratic time, and one that has been large stays slow.
struct Backlog<Element: Hashable> {
    private var line: ArraySlice<Element> = []
    private var waiting: Set<Element> = []

    var isEmpty: Bool { line.isEmpty }

    mutating func add(_ element: Element) {
        if waiting.insert(element).inserted { line.append(element) }
    }

    mutating func add(contentsOf elements: some Sequence<Element>) {
        for element in elements { add(element) }
    }

    /// Takes the piece that has waited longest.
    mutating func take() -> Element? {
        guard let element = line.popFirst() else { return nil }
        waiting.remove(element)
        if line.isEmpty { self = Backlog() }
        return element
    }
}
