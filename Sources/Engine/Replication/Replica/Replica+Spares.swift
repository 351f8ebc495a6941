/// The second copy of a write that no other replica of its shard could take. It is kept in the directory, which every
/// node holds, so whichever node is in reach stores it.
package struct SpareCopy: Equatable, Sendable, WireCodable {
    /// The process that numbered the records.
    let writer: NodeName
    let incarnation: UInt64
    package let partition: Partition
    /// In one lane, and in its order.
    package let records: [Record]

    package func write(to writer: inout ByteWriter) {
        writer.write(self.writer)
        writer.write(word: incarnation)
        writer.write(partition)
        writer.write(records)
    }
}

extension SpareCopy {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            writer: try reader.read(), incarnation: try reader.word(), partition: try reader.read(),
            records: try reader.read())
    }
}

/// A walk through the directory's spare copies, which goes round for as long as there are any.
struct SpareReview: Sendable {
    var needsAnotherRound = true
    /// Nil between rounds.
    var position: HistoryQuery.Bound?
    var isReading = false
    var dueAt: Duration?
}

// A topic's first worker erases a spare copy once two nodes hold the original. If the original is out of reach, it
// first writes the records again, as the retry of a publish would.
extension Replica {
    /// Queues a spare copy of a flushed write, if some node could take that and not the write itself.
    mutating func makeSpareCopy(of records: [Record], in partition: Partition, at now: Moment) -> Dot? {
        guard partition != .directory, roster.replicaCount > 1, canWriteSpareCopies else { return nil }
        // Push progress is of use only to replicas.
        guard records.contains(where: { !$0.key.kind.isProgress }) else { return nil }
        let hasTaker = links.contains { link in
            link.hasReported && link.condition.isWritable && liveness.isUp(link.peer)
                && link.holdings[Partition.directory.index].phase == .active
                && !link.holdings[partition.index].isCurrent
        }
        guard hasTaker else { return nil }
        let value = SpareCopy(writer: name, incarnation: incarnation, partition: partition, records: records).wireBytes
        guard value.count <= Draft.valueByteLimit else { return nil }
        let origin = self[.directory].ownOrigin
        let key = RecordKey(.spareCopy, .cluster, "\(origin.rawValue):\(self[.directory].accepted[origin])")
        return append([Draft(key: key, stamp: nextStamp(at: now), value: value)], to: .directory).last?.dot
    }

    mutating func startSpareReview(at now: Moment) {
        guard spares.needsAnotherRound || spares.position != nil, !spares.isReading, isReady else { return }
        // A page that was read before the last one's writes were flushed would have the same copies dealt with twice.
        guard now.uptime >= spares.dueAt ?? now.uptime, self[.directory].isFlushed else { return }
        if spares.position == nil { spares.needsAnotherRound = false }
        var query = HistoryQuery(
            scope: .cluster, kind: .spareCopy, isDescending: false, limit: ReplicaLimits.spareCopiesPerPage)
        query.after = spares.position ?? .first
        spares.isReading = true
        actions.append(.store(.listDirectory(query)))
    }

    mutating func spareCopiesListed(_ page: HistoryPage?, at now: Moment) {
        spares.isReading = false
        spares.position = nil
        if let page, page.hasMore, let last = page.records.last {
            spares.position = HistoryQuery.Bound(stamp: last.stamp, name: last.key.name)
        }
        spares.dueAt = now.uptime + (spares.position == nil ? ReplicaLimits.tidyInterval : ReplicaLimits.tickInterval)
        if page == nil { spares.needsAnotherRound = true }
        for record in page?.records ?? [] {
            guard let spare = try? SpareCopy(wireBytes: record.value) else { continue }
            spares.needsAnotherRound = true
            review(spare, storedAs: record, at: now)
        }
    }

    private var canWriteSpareCopies: Bool {
        commits.failure == nil && commits.nextByteCount < ReplicaLimits.writeBacklogBytes
            && self[.directory].holding.canServe
    }

    private mutating func review(_ spare: SpareCopy, storedAs record: Record, at now: Moment) {
        let partition = spare.partition
        guard let last = spare.records.last, last.key.scope.shard == partition, canWriteSpareCopies,
            self[partition].holding.isCurrent, workers(for: last.key.scope).first == name
        else { return }
        let holders = links.filter { liveness.isUp($0.peer) && $0.holdings[partition.index].hasRecords }
        let isAtPeer = holders.contains { $0.heads[partition]?.covers(last.dot) == true }
        if self[partition].accepted.covers(last.dot) {
            let isSafe = isAtPeer || roster.replicas(of: partition) == [name]
            if isSafe, self[partition].durable.covers(last.dot) { replace(record, by: nil, at: now) }
            return
        }
        let mayYetArrive =
            isAtPeer || holders.contains { $0.heads[partition] == nil }
            || (isUp(spare.writer) && !hasReported(spare.writer))
            || (isUp(spare.writer, incarnation: spare.incarnation) && holders.contains { $0.peer == spare.writer })
        guard !mayYetArrive else { return }
        let originals = spare.records.filter { isStillWanted($0, in: partition, at: now) }
        guard !originals.isEmpty else { return replace(record, by: nil, at: now) }
        let rewritten = append(originals.map(\.draft), to: partition)
        for (original, twin) in zip(originals, rewritten) { announce(.recordRewritten(original, as: twin.dot)) }
        replace(
            record, by: SpareCopy(writer: name, incarnation: incarnation, partition: partition, records: rewritten),
            at: now)
    }

    /// Writing a resident record again would raise its stamp above that of a later change.
    private func isStillWanted(_ record: Record, in partition: Partition, at now: Moment) -> Bool {
        guard !record.hasExpired(by: clock.expiryTime(at: now)) else { return false }
        return registers[partition, record.key].map { $0.stamp < record.stamp } ?? true
    }

    private mutating func replace(_ record: Record, by spare: SpareCopy?, at now: Moment) {
        let stamp = nextStamp(above: record.stamp, at: now)
        let value = spare?.wireBytes ?? []
        guard value.count <= Draft.valueByteLimit else { return replace(record, by: nil, at: now) }
        let expiry = spare == nil ? clock.time(at: now) + ReplicaLimits.erasedSpareLife.milliseconds : nil
        _ = append([Draft(key: record.key, stamp: stamp, expiry: expiry, value: value)], to: .directory)
    }
}
