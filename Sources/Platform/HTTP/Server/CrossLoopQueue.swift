import TocsinEventLoop

/// Carries items from one loop to another in order. They go in batches, which cost one wake-up each.
///
/// `@unchecked Sendable`: only the source loop touches `items`, and it gives each item up for good.
final class CrossLoopQueue<Item>: @unchecked Sendable {
    private struct Batch: @unchecked Sendable { let items: [Item] }

    /// A full batch is sent at once. If a busy turn's items all went together, the two loops would never run at once.
    private static var batchLimit: Int { 16 }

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
        if items.isEmpty { source.atEndOfTurn { self.flush() } }
        items.append(item)
        if items.count == Self.batchLimit { flush() }
    }

    private func flush() {
        guard !items.isEmpty else { return }
        let batch = Batch(items: items)
        items = []
        items.reserveCapacity(Self.batchLimit)
        target.execute { [deliver] in for item in batch.items { deliver(item) } }
    }
}
