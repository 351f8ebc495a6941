/// Work that waits its turn, each piece once. A `Set` alone will not do: its `popFirst` searches from the first
/// bucket every time, so emptying one takes quadratic time, and one that has been large stays slow.
@usableFromInline
package struct UniqueQueue<Element: Hashable> {
    @usableFromInline var line: ArraySlice<Element> = []
    @usableFromInline var waiting: Set<Element> = []

    @inlinable package init() {}

    package var isEmpty: Bool { line.isEmpty }
    /// The piece that has waited longest is first.
    package var elements: ArraySlice<Element> { line }

    @inlinable package mutating func add(_ element: Element) {
        if waiting.insert(element).inserted { line.append(element) }
    }

    package mutating func add(contentsOf elements: some Sequence<Element>) {
        for element in elements { add(element) }
    }

    /// Takes the piece that has waited longest.
    @inlinable package mutating func take() -> Element? {
        guard let element = line.popFirst() else { return nil }
        waiting.remove(element)
        if line.isEmpty { self = UniqueQueue() }
        return element
    }
}
