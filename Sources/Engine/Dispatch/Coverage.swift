import TocsinReplication

/// The messages of a topic that one recipient needs no push for: all up to the heads, except the holes.
///
/// It is a set that only grows, so nodes merge what they know of it in any order.
package struct Coverage: Hashable, Sendable {
    package var heads = Heads()
    /// Messages under the heads that are being sent, or wait for another try.
    package var holes = Holes()

    package func contains(_ dot: Dot) -> Bool { heads.covers(dot) && !holes.contains(dot) }

    package func union(_ other: Coverage) -> Coverage {
        Coverage(
            heads: heads.union(other.heads),
            holes: Holes(holes.filter { !other.contains($0) } + other.holes.filter { !contains($0) }))
    }

    /// The greatest heads with no hole under them.
    var floor: Heads {
        var floor = heads
        for hole in holes { floor[hole.origin] = min(floor[hole.origin], hole.sequence - 1) }
        return floor
    }
}

/// The value of a progress record: what one node knows of one topic's pushes.
///
/// Recipients are named, so one that the node did not know of is still owed everything. Those in the same state share
/// a group, and one that fails differs only in its own.
package struct Progress: Equatable, Sendable, WireCodable {
    package struct Group: Equatable, Sendable, WireCodable {
        package var coverage: Coverage
        /// Until when the node counts as working on these recipients: it is sending, or waiting as a provider told
        /// it to. Zero when it is not serving them, or cannot reach their provider.
        package var busyUntil: UnixMilliseconds
        /// A provider has asked that the holes not be tried again before then.
        package var retryAt: UnixMilliseconds = 0
        package var recipients: [RecipientID]

        package func write(to writer: inout ByteWriter) {
            writer.write(coverage.heads)
            writer.write(Array(coverage.holes))
            writer.write(number: busyUntil)
            writer.write(number: retryAt)
            writer.write(words: recipients.map(\.rawValue))
        }
    }

    /// Read from the same clock as `busyUntil` and `retryAt`, so that a clock that is ahead cannot lengthen those.
    package var savedAt: UnixMilliseconds
    package var groups: [Group]

    package func write(to writer: inout ByteWriter) {
        writer.write(number: savedAt)
        writer.write(groups)
    }
}

extension Replica {
    /// Every node's whole and short progress records of a topic.
    package func progressRecords(of topic: Scope) -> [Record] {
        [RecordKind.pushProgress, .recentPushProgress].flatMap { registers.records($0, in: topic, of: topic.shard) }
    }
}

extension Progress {
    package init(from reader: inout ByteReader) throws(WireError) {
        savedAt = try reader.number()
        groups = try reader.read()
    }
}

extension Progress.Group {
    package init(from reader: inout ByteReader) throws(WireError) {
        coverage = Coverage(heads: try reader.read(), holes: Holes(try [Dot](from: &reader)))
        busyUntil = try reader.number()
        retryAt = try reader.number()
        recipients = try reader.words().map(RecipientID.init)
    }
}
