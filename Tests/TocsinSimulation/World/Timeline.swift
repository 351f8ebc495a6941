import TocsinReplication

/// Simulated time: work that is due, in a heap, and the one source of chance that a run draws from.
final class Timeline {
    /// It holds no reference, so that moving it in the heap costs no counting.
    private struct Entry {
        let due: Int128
        let serial: Int
        let slot: Int

        func precedes(_ other: Entry) -> Bool { due == other.due ? serial < other.serial : due < other.due }
    }

    private(set) var now = Duration.zero {
        didSet { wallTime = Self.epoch + now.milliseconds }
    }
    var random: SeededGenerator
    private var heap: [Entry] = []
    private var slots: [(() throws -> Void)?] = []
    private var freeSlots: [Int] = []
    private var serial = 0

    init(random: SeededGenerator) { self.random = random }

    /// The true time, which no node is told.
    private(set) var wallTime = epoch
    private static let epoch: UnixMilliseconds = 1_800_000_000_000

    func chance(_ percent: Int) -> Bool { number(0...99) < percent }
    func number(_ range: ClosedRange<Int>) -> Int { random.number(range) }
    func pick<Item>(_ items: [Item]) -> Item? { items.isEmpty ? nil : items[number(0...(items.count - 1))] }

    func span(milliseconds range: ClosedRange<Int>) -> Duration {
        .microseconds(number((range.lowerBound * 1000)...(range.upperBound * 1000)))
    }

    func after(_ delay: Duration, _ work: @escaping () throws -> Void) { at(now + delay, work) }

    /// Work that is due at the same time runs in the order in which it was scheduled.
    func at(_ due: Duration, _ work: @escaping () throws -> Void) {
        serial += 1
        let slot = freeSlots.popLast() ?? slots.count
        if slot == slots.count { slots.append(work) } else { slots[slot] = work }
        heap.append(Entry(due: max(due.attoseconds, now.attoseconds), serial: serial, slot: slot))
        var index = heap.count - 1
        while index > 0, heap[index].precedes(heap[(index - 1) / 2]) {
            heap.swapAt(index, (index - 1) / 2)
            index = (index - 1) / 2
        }
    }

    func run(for span: Duration) throws {
        let end = now + span
        while !heap.isEmpty, heap[0].due <= end.attoseconds {
            let entry = removeFirst()
            let work = slots[entry.slot].take()
            freeSlots.append(entry.slot)
            now = Duration(attoseconds: entry.due)
            try work?()
        }
        now = end
    }

    func cancelAll() {
        heap = []
        slots = []
        freeSlots = []
    }

    private func removeFirst() -> Entry {
        heap.swapAt(0, heap.count - 1)
        let first = heap.removeLast()
        var index = 0
        while 2 * index + 1 < heap.count {
            var child = 2 * index + 1
            if child + 1 < heap.count, heap[child + 1].precedes(heap[child]) { child += 1 }
            guard heap[child].precedes(heap[index]) else { break }
            heap.swapAt(index, child)
            index = child
        }
        return first
    }
}

extension SeededGenerator {
    /// Unlike the standard library's, this mapping cannot change with the toolchain, so a seed keeps its history.
    mutating func number(_ range: ClosedRange<Int>) -> Int { range.lowerBound + Int(next() % UInt64(range.count)) }
}
