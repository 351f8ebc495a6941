/// A value for some of the partitions. Every record that is replicated looks several up, so it hashes nothing.
struct PartitionMap<Value: Sendable>: Sendable {
    private var values = [Value?](repeating: nil, count: Partition.all.count)

    subscript(partition: Partition) -> Value? {
        _read { yield values[partition.index] }
        _modify { yield &values[partition.index] }
    }

    /// Those that have a value, in ascending order.
    var partitions: [Partition] { Partition.all.filter { values[$0.index] != nil } }
}
