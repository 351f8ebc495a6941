/// Group commit: one commit is with the store, and everything that arrives meanwhile joins the next.
struct CommitQueue: Sendable {
    /// Where a commit's batches came from.
    struct Sources: Sendable {
        /// Positions in the commit of the batches that this node wrote.
        var ownBatches: [Lane: Int] = [:]
        /// Peers that wait for an acknowledgement.
        var peers: Set<NodeName> = []
        /// Offers that are answered once the commit's repairs are flushed.
        var offers: [(serial: Int64, link: LinkID)] = []
        /// The progress records that came from peers, by topic.
        var progress: [Scope: [Record]] = [:]

        mutating func noteProgress(in batch: Batch) {
            for record in batch.records where record.key.kind.isProgress {
                progress[record.key.scope, default: []].append(record)
            }
        }
    }

    var next = Commit()
    var nextSources = Sources()
    var nextByteCount = 0
    var running: (commit: Commit, sources: Sources)?
    /// Set from a failed commit until one succeeds.
    var failure: (reason: String, retryAt: Duration)?

    var isIdle: Bool { running == nil && next.isEmpty }

    /// Whether a good copy of a damaged record is on its way to the disk.
    func repairs(_ position: LanePosition) -> Bool {
        (next.repairs + (running?.commit.repairs ?? [])).contains { batch in
            batch.lane == position.lane && batch.records.contains { $0.dot == position.dot }
        }
    }

    /// Whether a commit is under way that says something of the partition without moving its heads.
    func touches(_ partition: Partition) -> Bool {
        [next, running?.commit ?? Commit()].contains { commit in
            commit.nowWhole.contains(partition) || commit.repairs.contains { $0.lane.partition == partition }
                || commit.writeOffs.contains { $0.place.lane.partition == partition }
        }
    }
}

extension Replica {
    /// Numbers drafts and queues them for the disk.
    mutating func append(_ drafts: [Draft], to partition: Partition) -> [Record] {
        invariant(self[partition].holding.phase == .active, "a node writes only to a partition that takes records")
        invariant(commits.failure == nil, "no write is queued while the store fails")
        let lane = Lane(partition, self[partition].ownOrigin)
        let head = self[partition].accepted[lane.origin]
        let records = drafts.enumerated().map { offset, draft in
            var draft = draft
            if draft.key.kind.keeping == .resident, let current = registers[partition, draft.key] {
                draft.stamp = max(draft.stamp, current.stamp.successor)
            }
            commits.nextByteCount += draft.value.count + 64
            return Record(draft, dot: Dot(lane.origin, head + Int64(offset) + 1))
        }
        let through = head + Int64(records.count)
        self[partition].accepted[lane.origin] = through
        if let index = commits.nextSources.ownBatches[lane] {
            commits.next.batches[index].records += records
            commits.next.batches[index].through = through
        } else {
            commits.nextSources.ownBatches[lane] = commits.next.batches.count
            commits.next.batches.append(Batch(lane: lane, after: head, through: through, records: records))
        }
        return records
    }

    /// Queues what is new in a peer's batch. One that cannot be taken now is fetched later.
    mutating func receive(_ batch: Batch, on index: Int) {
        let partition = batch.lane.partition
        let origin = batch.lane.origin
        let head = self[partition].accepted[origin]
        if canTakeRecords, self[partition].holding.phase == .active, batch.after <= head, batch.through > head,
            origin != self[partition].ownOrigin
        {
            var batch = batch
            if batch.after < head { batch.records.removeAll { $0.dot.sequence <= head } }
            batch.after = head
            self[partition].accepted[origin] = batch.through
            commits.nextByteCount += batch.byteCount
            commits.next.batches.append(batch)
            commits.nextSources.noteProgress(in: batch)
            commits.nextSources.peers.insert(links[index].peer)
        }
        peerAdvanced(to: LanePosition(batch.lane, batch.through), on: index)
    }

    mutating func queueRepair(_ batch: Batch) {
        commits.nextByteCount += batch.byteCount
        commits.next.repairs.append(batch)
        commits.nextSources.noteProgress(in: batch)
    }

    /// A topic's progress records that have come from peers and have not been announced yet. What they say has been
    /// pushed is true whether or not they reach this node's disk.
    package func arrivingProgressRecords(of topic: Scope) -> [Record] {
        (commits.running?.sources.progress[topic] ?? []) + (commits.nextSources.progress[topic] ?? [])
    }

    var canTakeRecords: Bool { commits.failure == nil && commits.nextByteCount < ReplicaLimits.peerBacklogBytes }

    mutating func startCommit(at now: Moment) {
        guard commits.running == nil else { return }
        if let failure = commits.failure {
            guard now.uptime >= failure.retryAt else { return }
            commits.next.isProbe = true
        }
        guard !commits.next.isEmpty else { return }
        actions.append(.store(.commit(commits.next)))
        commits.running = (commits.next, commits.nextSources)
        commits.next = Commit()
        commits.nextSources = CommitQueue.Sources()
        commits.nextByteCount = 0
    }

    mutating func commitSucceeded(_ committed: [CommittedBatch], at now: Moment) {
        invariant(commits.running != nil, "the store answers each commit once")
        guard let (commit, sources) = commits.running else { return }
        commits.running = nil
        if commits.failure != nil { storeRecovered() }
        for batch in commit.batches {
            let partition = batch.lane.partition
            invariant(self[partition].durable[batch.lane.origin] == batch.after, "a lane is flushed without holes")
            self[partition].durable.advance(to: Dot(batch.lane.origin, batch.through))
            invariant(self[partition].accepted.covers(self[partition].durable), "only accepted records are flushed")
            reviewIfUnsettled(partition)
        }
        invariant(
            !commits.next.batches.isEmpty || commit.batches.allSatisfy { self[$0.lane.partition].isFlushed },
            "every accepted record is flushed or in a commit")
        for partition in commit.nowWhole + commit.repairs.map(\.lane.partition) { reviewIfUnsettled(partition) }
        for writeOff in commit.writeOffs { reviewIfUnsettled(writeOff.place.lane.partition) }
        for (serial, link) in sources.offers { answerOffer(serial: serial, isHeld: true, on: link) }
        replicate(commit.batches, from: sources)
        apply(committed, at: now)
        for lane in sources.ownBatches.keys.sorted() { answerWrites(in: lane.partition, at: now) }
    }

    /// Nothing in the failed commit or queued behind it is stored. Peers' records are fetched again later.
    mutating func commitFailed(reason: String, at now: Moment) {
        invariant(commits.running != nil, "the store answers each commit once")
        guard let commit = commits.running?.commit else { return }
        if commits.failure == nil { announce(.storeFailed(reason: reason)) }
        commits = CommitQueue(
            next: Commit(nowWhole: commit.nowWhole + commits.next.nowWhole),
            failure: (reason, now.uptime + ReplicaLimits.probeInterval))
        joining.enrolledAt = nil
        // The commit may have reached the disk all the same, so its sequence numbers cannot be used again.
        let origin = Origin(using: &random)
        for partition in Partition.all {
            self[partition].accepted = self[partition].durable
            self[partition].ownOrigin = origin
            var holding = self[partition].holding
            holding.isCaughtUp = false
            setHolding(holding, of: partition)
        }
        refuseUnflushedWrites(.storeFailing(reason: reason))
    }

    private mutating func storeRecovered() {
        commits.failure = nil
        for index in links.indices {
            for partition in Partition.all { resetCatchUpTarget(partition, on: index) }
        }
        reviewEverything()
        announce(.storeRecovered)
    }

    /// Streams this node's own writes to the other replicas, and notes the rest for the next report.
    private mutating func replicate(_ batches: [Batch], from sources: CommitQueue.Sources) {
        var streams: [(positions: [Int], peers: [NodeName])] = []
        for index in links.indices {
            var positions: [Int] = []
            let takesRecords = !links[index].isCongested && links[index].condition.isWritable
            for (position, batch) in batches.enumerated() {
                let partition = batch.lane.partition
                guard links[index].reportedPartitions.contains(partition) else { continue }
                let isActive = links[index].holdings[partition.index].phase == .active
                if takesRecords, isActive, sources.ownBatches[batch.lane] == position {
                    positions.append(position)
                } else {
                    links[index].unreportedLanes.insert(batch.lane)
                }
            }
            if sources.peers.contains(links[index].peer) { links[index].isReportDue = true }
            if let same = streams.firstIndex(where: { $0.positions == positions }) {
                streams[same].peers.append(links[index].peer)
            } else if !positions.isEmpty {
                streams.append((positions, [links[index].peer]))
            }
        }
        for (positions, peers) in streams { actions.append(.send(.records(positions.map { batches[$0] }), to: peers)) }
    }

    /// Brings the clock, the registers and the roster up to date with stored records, and then announces them.
    private mutating func apply(_ committed: [CommittedBatch], at now: Moment) {
        let time = clock.time(at: now)
        var touchesRoster = false
        for batch in committed {
            for stored in batch.records {
                let record = stored.record
                stamps.observe(record.stamp, at: time)
                registers.merge(record, into: batch.partition)
                if record.key.kind == .spareCopy { spares.needsAnotherRound = true }
                touchesRoster = touchesRoster || record.key.kind == .member || record.key.kind == .memberRemoval
            }
        }
        if touchesRoster { rosterRecordsChanged() }
        for batch in committed { announce(.recordsCommitted(batch)) }
    }
}
