/// The winning version of every resident record that a node holds.
///
/// The content depends only on the set of records merged, not on their order or on repeats.
package struct Registers: Equatable, Sendable {
    private struct Table: Hashable {
        let kind: RecordKind
        let owner: Scope
    }

    private var tables = [[Table: [RecordKey: Record]]](repeating: [:], count: Partition.all.count)

    package init() {}

    package subscript(partition: Partition, key: RecordKey) -> Record? {
        tables[partition.index][Table(kind: key.kind, owner: key.scope.owner)]?[key]
    }

    /// The records of one kind in a scope's extent, sorted by key.
    package func records(_ kind: RecordKind, in scope: Scope, of partition: Partition) -> [Record] {
        let extent = scope.extent
        let table = tables[partition.index][Table(kind: kind, owner: scope.owner)] ?? [:]
        return table.values.filter { extent.contains($0.key.scope) }.sorted { $0.key < $1.key }
    }

    /// The records of one kind, whoever owns them, sorted by key.
    package func records(_ kind: RecordKind, of partition: Partition) -> [Record] {
        tables[partition.index].filter { $0.key.kind == kind }.flatMap(\.value.values).sorted { $0.key < $1.key }
    }

    /// The records of one kind in the extents of some scopes, in no particular order.
    package func records(_ kind: RecordKind, inAnyOf scopes: Set<Scope>, of partition: Partition) -> [Record] {
        Set(scopes.lazy.map(\.owner)).flatMap { owner -> [Record] in
            let table = tables[partition.index][Table(kind: kind, owner: owner)] ?? [:]
            return scopes.contains(owner) ? Array(table.values) : table.values.filter { scopes.contains($0.key.scope) }
        }
    }

    /// The owners who have records of a kind, in no particular order.
    package func owners(of kind: RecordKind, in partition: Partition) -> [Scope] {
        tables[partition.index].keys.filter { $0.kind == kind }.map(\.owner)
    }

    /// Removes and returns an owner's expired records of one kind. The store removes its own, but these stay until
    /// whoever gave them an expiry calls this.
    package mutating func removeExpired(
        _ kind: RecordKind, ownedBy owner: Scope, in partition: Partition, by time: UnixMilliseconds
    ) -> [Record] {
        let table = Table(kind: kind, owner: owner)
        let expired = tables[partition.index][table]?.values.filter { $0.hasExpired(by: time) } ?? []
        for record in expired { tables[partition.index][table]?[record.key] = nil }
        if tables[partition.index][table]?.isEmpty == true { tables[partition.index][table] = nil }
        return expired
    }

    package func count(of kind: RecordKind, ownedBy owner: Scope, in partition: Partition) -> Int {
        tables[partition.index][Table(kind: kind, owner: owner)]?.count ?? 0
    }

    package mutating func merge(_ record: Record, into partition: Partition) {
        let key = record.key
        guard key.kind.keeping == .resident, key.deletions.allSatisfy({ self[partition, $0] == nil }) else { return }
        if let current = self[partition, key], current.version >= record.version { return }
        if key.kind == .deletion { removeRecords(key.scope, in: partition) }
        tables[partition.index][Table(kind: key.kind, owner: key.scope.owner), default: [:]][key] = record
    }

    mutating func drop(_ partition: Partition) {
        tables[partition.index] = [:]
    }

    private mutating func removeRecords(_ scope: Scope, in partition: Partition) {
        let extent = scope.extent
        for code in UInt8.min..<0x40 {
            let table = Table(kind: RecordKind(rawValue: code), owner: scope.owner)
            guard let records = tables[partition.index][table] else { continue }
            let remaining = records.filter { !extent.contains($0.key.scope) }
            tables[partition.index][table] = remaining.isEmpty ? nil : remaining
        }
    }
}
