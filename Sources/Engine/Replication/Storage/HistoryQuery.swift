/// Asks a replica for a scope's live records of one kind, by stamp and then by name.
package struct HistoryQuery: Equatable, Sendable {
    /// A place in that order. It means the same on every replica.
    package struct Bound: Equatable, Sendable {
        package var stamp: Stamp
        package var name: String

        package static let first = Bound(stamp: Stamp(rawValue: .min))
        package static let last = Bound(stamp: Stamp(rawValue: .max))

        /// Without a name, the place is just before all records of its stamp.
        package init(stamp: Stamp, name: String = "") {
            self.stamp = stamp
            self.name = name
        }
    }

    package var scope: Scope
    package var kind: RecordKind
    /// Both ends are exclusive.
    package var after = Bound.first
    package var before = Bound.last
    package var isDescending: Bool
    package var limit: Int

    package init(scope: Scope, kind: RecordKind, isDescending: Bool, limit: Int) {
        self.scope = scope
        self.kind = kind
        self.isDescending = isDescending
        self.limit = limit
    }
}

package struct HistoryPage: Equatable, Sendable {
    package var records: [Record]
    package var hasMore: Bool

    package init(records: [Record], hasMore: Bool) {
        self.records = records
        self.hasMore = hasMore
    }
}
