/// Work for a node's store. Requests are carried out in order, and each is answered by one `StoreOutcome`.
package enum StoreRequest: Equatable, Sendable {
    /// All or nothing, and flushed to disk before it is answered.
    case commit(Commit)
    /// Reads what follows each position, up to `ReplicaLimits.fetchBytes` in all.
    case fetch([LanePosition], for: LinkID)
    case tidy(TidyOrder)
    /// Reads a stretch's live records, cutting it short at `ReplicaLimits.fetchBytes`. Damaged ones are left out.
    case inspect(Stretch, purpose: Inspection)
    case listDirectory(HistoryQuery)
}

package enum StoreOutcome: Equatable, Sendable {
    case committed([CommittedBatch])
    case commitFailed(reason: String)
    /// Empty when the read failed.
    case fetched([Batch], for: LinkID)
    /// Nil when it failed.
    case tidied(TidyResult?)
    /// Nil when the read failed.
    case inspected(Batch?, time: UnixMilliseconds, purpose: Inspection)
    /// Nil when the read failed.
    case listed(HistoryPage?)
}

/// One connection to a peer. An answer that was meant for an earlier connection is not sent on a later one.
package struct LinkID: Equatable, Sendable {
    let peer: NodeName
    let serial: Int
}

package enum Inspection: Equatable, Sendable {
    case offerDigest
    case compare(StretchDigest, from: LinkID)
    case answerRepair(LinkID)
    case handOver(serial: Int64)
    case answerOffer(serial: Int64, StretchDigest, from: LinkID)
}

package struct Commit: Equatable, Sendable {
    /// Each starts at or before its lane's head.
    package var batches: [Batch] = []
    /// Records at or below the heads that a peer has and this node may lack.
    package var repairs: [Batch] = []
    package var writeOffs: [WriteOff] = []
    package var nowWhole: [Partition] = []
    /// After a failure, asks the store to prove that it has room, even if there is nothing to write.
    package var isProbe = false

    package init(batches: [Batch] = [], repairs: [Batch] = [], nowWhole: [Partition] = [], isProbe: Bool = false) {
        self.batches = batches
        self.repairs = repairs
        self.nowWhole = nowWhole
        self.isProbe = isProbe
    }

    var isEmpty: Bool { batches.isEmpty && repairs.isEmpty && writeOffs.isEmpty && nowWhole.isEmpty && !isProbe }
}

/// A damaged record that no peer can supply. Readers are let past it, and told of a gap if it was an entry of theirs.
package struct WriteOff: Equatable, Sendable {
    package let place: LanePosition
    /// The scopes that are told if the store has no label for the record. `Scope.cluster` stands for the whole shard.
    package let suspects: [Scope]

    package init(_ place: LanePosition, suspects: [Scope]) {
        self.place = place
        self.suspects = suspects
    }
}

/// What the store kept of a batch: records under a deletion are left out.
package struct CommittedBatch: Equatable, Sendable {
    package let partition: Partition
    package let records: [StoredRecord]
    /// The batch passed over records that had expired, or were damaged, before they reached this node.
    package let skipsExpired: Bool
    /// The records were missing from a stretch that this node had already covered. A write-off has none.
    package let isRepair: Bool
    /// The records of which only the places arrived.
    package var damaged: [DamagedRecord] = []

    package init(partition: Partition, records: [StoredRecord], skipsExpired: Bool, isRepair: Bool) {
        self.partition = partition
        self.records = records
        self.skipsExpired = skipsExpired
        self.isRepair = isRepair
    }
}

/// One bounded step of removing what is no longer needed.
package struct TidyOrder: Equatable, Sendable {
    package var expiryTime: UnixMilliseconds
    /// What all live replicas hold. An overwritten record goes when these heads cover its successor.
    package var stableHeads: [Partition: Heads]
    package var dropping: [Partition]

    package init(expiryTime: UnixMilliseconds, stableHeads: [Partition: Heads] = [:], dropping: [Partition] = []) {
        self.expiryTime = expiryTime
        self.stableHeads = stableHeads
        self.dropping = dropping
    }
}

package struct TidyResult: Equatable, Sendable {
    package var partitionsWithOverwritten: [Partition]
    package var dropped: [Partition]
    package var hasMore: Bool
    /// The records that the store has found it cannot read.
    package var damaged: [LanePosition] = []

    package init(partitionsWithOverwritten: [Partition], dropped: [Partition], hasMore: Bool) {
        self.partitionsWithOverwritten = partitionsWithOverwritten
        self.dropped = dropped
        self.hasMore = hasMore
    }
}

/// What a store holds when a node starts.
package struct StoreContents {
    package var heads: [Partition: Heads] = [:]
    package var whole: Set<Partition> = []
    package var dropping: Set<Partition> = []
    package var registers = Registers()
    package var lastAgreedTime: UnixMilliseconds = 0

    package init() {}
}
