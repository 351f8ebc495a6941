/// A read of the resident records on a node's disk. Unlike a `StoreRequest`, it is answered at once.
package enum RegisterQuery: Hashable, Sendable {
    /// Everything that one owner has in one partition.
    case owner(Scope, in: Partition)
    /// One of the directory's records that belong to no user.
    case clusterRecord(RecordKey)
    /// All of those that have one kind and scope.
    case clusterKind(RecordKind, Scope)
    /// The next of those, by name.
    case clusterPage(RecordKind, afterName: String, limit: Int)
    /// The directory's records of one kind that have the next scopes.
    case directoryPage(RecordKind, afterScope: Scope, limit: Int)
    /// The directory's records of one kind that have a look-up term.
    case term(String, of: RecordKind)
    /// Every record of one kind, in all partitions.
    case kind(RecordKind)
}

/// The answer to a `RegisterQuery`. It leaves out overwritten records, and may have some that lie under a deletion.
package struct RegisterRows: Sendable {
    package var intact: [(partition: Partition, record: Record)] = []
    /// The rows that fail their checksums.
    package var damaged: [LanePosition] = []

    package init() {}

    package var records: [Record] { intact.map(\.record) }
}

/// For some resident kinds of the directory, the terms by which a record is found when its owner is not known.
package typealias LookupTerms = [RecordKind: @Sendable (Record) -> [String]]
