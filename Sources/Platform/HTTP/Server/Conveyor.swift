import TocsinEventLoop

/// Carries items from one loop to another in order. They go in loads, which cost one wake-up each.
///
/// `@unchecked Sendable`: only the source loop touches `items`, and it gives each item up for good.
final class Conveyor<Item>: @unchecked Sendable {
    private struct Load: @unchecked Sendable { let items: [Item] }

    /// A full load leaves at once. If all of a busy turn went together, the loops would take turns and never overlap.
    private static var loadLimit: Int { 16 }

    private let source: EventLoop
    private let target: EventLoop
    private let deliver: @Sendable (Item) -> Void
    private var items: [Item] = []

    init(from source: EventLoop, to target: EventLoop, deliver: @escaping @Sendable (Item) -> Void) {
        self.source = source
        self.target = target
        self.deliver = deliver
    }

    /// Callable only on the source loop.
    func send(_ item: consuming Item) {
        guard source !== target else { return deliver(item) }
        if items.isEmpty { source.atEndOfTurn { self.ship() } }
        items.append(item)
        if items.count == Self.loadLimit { ship() }
    }

    private func ship() {
        guard !items.isEmpty else { return }
        let load = Load(items: items)
        items = []
        items.reserveCapacity(Self.loadLimit)
        target.execute { [deliver] in for item in load.items { deliver(item) } }
    }
}
