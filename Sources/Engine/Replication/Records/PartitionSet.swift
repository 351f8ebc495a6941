/// A set of partitions in one bit each, since whole sets are marked whenever a link or a member changes. It iterates
/// in ascending order.
struct PartitionSet: Sequence, Sendable {
    struct Iterator: IteratorProtocol {
        fileprivate var remaining: PartitionSet

        mutating func next() -> Partition? {
            for index in 0..<PartitionSet.wordCount where remaining.words[index] != 0 {
                let partition = Partition(valid: index * 64 + remaining.words[index].trailingZeroBitCount)
                remaining.remove(partition)
                return partition
            }
            return nil
        }
    }

    static let all = Partition.all.reduce(into: PartitionSet()) { $0.insert($1) }

    private static let wordCount = 5
    private var words = InlineArray<5, UInt64>(repeating: 0)

    var isEmpty: Bool { (0..<Self.wordCount).allSatisfy { words[$0] == 0 } }

    func contains(_ partition: Partition) -> Bool { words[partition.index / 64] & Self.bit(partition) != 0 }
    func makeIterator() -> Iterator { Iterator(remaining: self) }

    func union(_ other: PartitionSet) -> PartitionSet {
        var result = self
        for index in 0..<Self.wordCount { result.words[index] |= other.words[index] }
        return result
    }

    mutating func insert(_ partition: Partition) { words[partition.index / 64] |= Self.bit(partition) }
    mutating func remove(_ partition: Partition) { words[partition.index / 64] &= ~Self.bit(partition) }

    private static func bit(_ partition: Partition) -> UInt64 { 1 << UInt64(partition.index % 64) }
}
