/// What replicas say to each other. A link delivers messages in order, or closes.
package enum PeerMessage: Equatable, Sendable {
    case heartbeat(Heartbeat)
    case report(Report)
    /// Writes that the sender has just flushed.
    case records([Batch])
    /// Asks for what follows these places. It is answered by exactly one `fetched`.
    case fetch([LanePosition])
    case fetched([Batch])
    /// The digest of a stretch of the sender's log. A receiver whose own differs answers with `repair`.
    case audit(StretchDigest)
    /// The sender's records for a stretch. With `wantsAnswer`, the receiver sends its own in return.
    case repair(Batch, wantsAnswer: Bool)
    /// Sent before the first report by a node that answers `offer` and `dispatch`, which 1.0.0 skips.
    case answersHandovers
    /// The digest of a stretch that the sender is about to delete. It is answered by `offerAnswer`.
    case offer(serial: Int64, StretchDigest)
    /// Whether the sender's disk has that stretch. If not, it is sent `handover`.
    case offerAnswer(serial: Int64, isHeld: Bool)
    /// The records of an offered stretch. It is answered by `offerAnswer` once they are flushed.
    case handover(serial: Int64, Batch)
    /// From one node's dispatcher to another's.
    case dispatch([UInt8])
}

package struct Heartbeat: Equatable, Sendable {
    package var pulse: Pulse
    package var wallTime: UnixMilliseconds
    /// What the sender knows that the cluster's time has reached, whatever its own wall clock says.
    package var earliestTime: UnixMilliseconds
    /// The latest pulses of the other nodes that the sender believes to be up. Most heartbeats carry none.
    package var gossip: [Pulse]
}

/// Proof that one process of a node was alive: its counter rises with every heartbeat.
package struct Pulse: Equatable, Sendable {
    package var node: NodeName
    package var incarnation: UInt64
    package var counter: Int64
}

/// What has changed at the sender since its last report on this link. It also acknowledges records.
package struct Report: Equatable, Sendable {
    package struct HoldingChange: Equatable, Sendable {
        package var partition: Partition
        package var holding: Holding
    }

    package struct WholeHeads: Equatable, Sendable {
        package var partition: Partition
        package var heads: Heads
    }

    package var condition: NodeCondition
    package var holdings: [HoldingChange] = []
    /// For partitions that both sides now hold. They replace what was known, even if they are lower.
    package var wholeHeads: [WholeHeads] = []
    package var advances: [LanePosition] = []
}

/// What a node says of itself as a whole.
package struct NodeCondition: Equatable, Sendable {
    /// Equal on nodes that have the same list of members.
    package var rosterDigest: UInt64 = 0
    /// False while the node's disk refuses writes.
    package var isWritable = true
}

package struct LanePosition: Hashable, Comparable, Sendable {
    package let lane: Lane
    package let sequence: Int64

    package init(_ lane: Lane, _ sequence: Int64) {
        self.lane = lane
        self.sequence = sequence
    }

    package var dot: Dot { Dot(lane.origin, sequence) }

    package static func < (left: Self, right: Self) -> Bool {
        (left.lane, left.sequence) < (right.lane, right.sequence)
    }
}

/// A part of a lane at a given time: records that have expired by then are left out.
package struct Stretch: Equatable, Sendable {
    package let lane: Lane
    package let after: Int64
    package let through: Int64
    package let time: UnixMilliseconds

    package init(lane: Lane, after: Int64, through: Int64, time: UnixMilliseconds) {
        self.lane = lane
        self.after = after
        self.through = through
        self.time = time
    }
}

package struct StretchDigest: Equatable, Sendable {
    package let stretch: Stretch
    package let digest: UInt64

    /// `batch` holds the records of the stretch that are neither overwritten, deleted nor expired.
    init(of batch: Batch, at time: UnixMilliseconds) {
        var fingerprint = Fingerprint()
        for record in batch.records { fingerprint.add(record.checksum(in: batch.lane.partition)) }
        stretch = Stretch(lane: batch.lane, after: batch.after, through: batch.through, time: time)
        digest = fingerprint.value
    }
}
