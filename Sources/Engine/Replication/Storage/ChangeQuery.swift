/// Asks a replica for the records of a scope that a reader has not seen. Clients' feeds and push dispatch both use it.
package struct ChangeQuery: Hashable, Sendable {
    /// Covers the scope's whole extent.
    package var scope: Scope
    /// Narrows the extent to these scopes, unless it is nil.
    package var items: Set<Scope>?
    package var kinds: [RecordKind]
    package var after: Heads
    /// Expired entries up to here have already been reported as a gap, or were gone before the reader began.
    package var excused = Heads()
    /// Records with an earlier stamp are passed over.
    package var notBefore = Stamp(rawValue: .min)
    /// For dispatch. The page's heads stop at the scope's last entry in each lane, rather than at the partition's heads,
    /// and they pass damaged records, which the reader keeps track of.
    package var endsAtLastEntry = false
    package var limit: Int

    package init(scope: Scope, kinds: [RecordKind], after: Heads, limit: Int) {
        self.scope = scope
        self.kinds = kinds
        self.after = after
        self.limit = limit
    }

    package func matches(_ record: Record) -> Bool {
        guard scope.extent.contains(record.key.scope), kinds.contains(record.key.kind) else { return false }
        guard record.stamp >= notBefore, !after.covers(record.dot) else { return false }
        return items?.contains(record.key.scope) ?? true
    }
}

package struct ChangePage: Equatable, Sendable {
    /// In each lane's own order, and across lanes by stamp.
    package var records: [StoredRecord]
    /// The query's heads, moved past everything that this page deals with. Origins that the replica does not know
    /// pass through unchanged.
    package var through: Heads
    /// What to pass as `excused` with the next query. Empty once the reader has caught up.
    package var excused: Heads
    package var hasMore: Bool
    /// Entries that the query asks for, and that the reader has not seen, have expired or are lost on every replica.
    package var hasGap: Bool
    /// Records that this replica cannot read yet. Their lanes stop before them, unless the query `endsAtLastEntry`.
    package var damaged: [Dot] = []

    package init(records: [StoredRecord], through: Heads, excused: Heads = Heads(), hasMore: Bool, hasGap: Bool) {
        self.records = records
        self.through = through
        self.excused = excused
        self.hasMore = hasMore
        self.hasGap = hasGap
    }

    /// The page without the records that tell a reader at `seen` nothing: a register that has been overwritten, and an
    /// entry that the reader already has from another lane.
    package func news(since seen: Heads) -> [Record] {
        var seen = seen
        return records.compactMap { stored in
            defer { seen.advance(to: stored.record.dot) }
            guard stored.record.key.kind.keeping == .entry else { return stored.isWinner ? stored.record : nil }
            let hasSeenTwin = stored.rivals.contains { seen.covers($0.dot) }
            return hasSeenTwin ? nil : stored.record
        }
    }
}
