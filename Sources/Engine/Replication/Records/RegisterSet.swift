/// The winning versions of some resident records of one partition.
///
/// The content depends only on the set of records merged, not on their order or on repeats.
struct RegisterSet: Equatable, Sendable {
    /// About what a record takes in memory besides its name and value.
    private static let recordOverheadBytes = 144

    /// Sorted by kind, then by scope and name. Deletions therefore come first.
    private(set) var records: [Record] = []
    /// About what the records take in memory.
    private(set) var byteCount = 0

    init(_ unsorted: [Record] = []) {
        records.reserveCapacity(unsorted.count)
        for record in unsorted.sorted(by: { Self.precedes($0.key, $1.key) }) { merge(record) }
    }

    subscript(key: RecordKey) -> Record? {
        let index = place(of: key)
        return index < records.count && records[index].key == key ? records[index] : nil
    }

    /// The records of one kind in a scope's extent, sorted by key.
    func records(_ kind: RecordKind, in scope: Scope) -> ArraySlice<Record> {
        let extent = scope.extent
        let start = firstIndex { $0.kind > kind || ($0.kind == kind && $0.scope >= extent.lowerBound) }
        let end = firstIndex { $0.kind > kind || ($0.kind == kind && $0.scope > extent.upperBound) }
        return records[start..<end]
    }

    mutating func merge(_ record: Record) {
        let key = record.key
        guard key.kind.keeping == .resident, !isDeleted(key) else { return }
        if let current = self[key], current.version >= record.version { return }
        if key.kind == .deletion { removeAll { key.scope.extent.contains($0.key.scope) } }

        let index = place(of: key)
        byteCount += Self.cost(of: record)
        if index < records.count, records[index].key == key {
            byteCount -= Self.cost(of: records[index])
            records[index] = record
        } else {
            records.insert(record, at: index)
        }
    }

    mutating func removeAll(where isRemoved: (Record) -> Bool) {
        records.removeAll(where: isRemoved)
        byteCount = records.reduce(0) { $0 + Self.cost(of: $1) }
    }

    private func isDeleted(_ key: RecordKey) -> Bool {
        records.first?.key.kind == .deletion && key.deletions.contains { self[$0] != nil }
    }

    /// The index at which a key is, or would be inserted.
    private func place(of key: RecordKey) -> Int { firstIndex { !Self.precedes($0, key) } }

    /// A binary search, for a condition that holds from some index to the end.
    private func firstIndex(where holds: (RecordKey) -> Bool) -> Int {
        var low = 0
        var high = records.count
        while low < high {
            let middle = (low + high) / 2
            if holds(records[middle].key) { high = middle } else { low = middle + 1 }
        }
        return low
    }

    private static func precedes(_ left: RecordKey, _ right: RecordKey) -> Bool {
        if left.kind != right.kind { return left.kind < right.kind }
        return left.scope == right.scope ? left.name < right.name : left.scope < right.scope
    }

    private static func cost(of record: Record) -> Int {
        recordOverheadBytes + record.key.name.utf8.count + record.value.count
    }
}
