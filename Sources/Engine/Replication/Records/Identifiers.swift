/// A unit of replication: one of 256 shards, or the directory, which every node holds.
package struct Partition: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let index: Int

    package static let shards = (0..<256).map(Partition.init(valid:))
    package static let directory = Partition(valid: 256)
    package static let all = shards + [directory]

    package init?(index: some BinaryInteger) {
        guard (0...256).contains(index) else { return nil }
        self.index = Int(index)
    }

    init(valid index: Int) { self.index = index }

    package var description: String { self == .directory ? "directory" : String(index) }
    package static func < (left: Self, right: Self) -> Bool { left.index < right.index }
}

/// Names one writer of one partition for as long as that writer remembers its sequence numbers.
///
/// Origins are drawn at random and never stored for reuse, so a wiped or restored node cannot repeat a number.
package struct Origin: Hashable, Comparable, Sendable {
    package let rawValue: Int64

    package init(rawValue: Int64) { self.rawValue = rawValue }
    package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
}

/// The writes of one origin to one partition, numbered from 1.
package struct Lane: Hashable, Comparable, Sendable {
    package let partition: Partition
    package let origin: Origin

    package init(_ partition: Partition, _ origin: Origin) {
        self.partition = partition
        self.origin = origin
    }

    package static func < (left: Self, right: Self) -> Bool {
        (left.partition, left.origin) < (right.partition, right.origin)
    }
}

/// Names one write within a partition.
package struct Dot: Hashable, Comparable, Sendable {
    package let origin: Origin
    package let sequence: Int64

    package init(_ origin: Origin, _ sequence: Int64) {
        self.origin = origin
        self.sequence = sequence
    }

    package static func < (left: Self, right: Self) -> Bool {
        (left.origin, left.sequence) < (right.origin, right.sequence)
    }
}

/// A node's lasting name: 1 to 63 printable ASCII characters.
package struct NodeName: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let description: String

    package init?(_ text: String) {
        guard (1...63).contains(text.utf8.count), RecordKey.isValid(name: text) else { return nil }
        description = text
    }

    package static func < (left: Self, right: Self) -> Bool { left.description < right.description }
}
