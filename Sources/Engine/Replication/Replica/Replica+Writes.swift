struct WaitingWrite: Sendable {
    let id: WriteID
    let records: [Record]
    let assurance: Assurance
    let since: Duration
    /// Where its spare copy is in the directory, if it has one.
    var spare: Dot?
}

// A write is answered after its own flush, and after as many peers' flushes as it asked for and can get.
extension Replica {
    mutating func accept(_ write: Write, id: WriteID, at now: Moment) {
        if let refusal = refusal(for: write) { return actions.append(.finishWrite(id, .failure(refusal))) }
        let records = append(write.drafts, to: write.partition)
        wait(WaitingWrite(id: id, records: records, assurance: write.assurance, since: now.uptime), in: write.partition)
    }

    mutating func wait(_ write: WaitingWrite, in partition: Partition) {
        guard let last = write.records.last, self[partition].accepted.covers(last.dot) else {
            return actions.append(.finishWrite(write.id, .failure(.notServing)))
        }
        waitingWrites[partition, default: []].append(write)
    }

    mutating func answerAllWrites(at now: Moment) {
        for partition in waitingWrites.keys.sorted() { answerWrites(in: partition, at: now) }
    }

    /// Answers the flushed writes that have their copies, can get no more, or have waited long enough.
    mutating func answerWrites(in partition: Partition, at now: Moment) {
        guard let waiting = waitingWrites[partition] else { return }
        let peerCopies = peerCopies(of: partition)
        var remaining: [WaitingWrite] = []
        for var write in waiting {
            if let copies = finalCopyCount(of: &write, in: partition, among: peerCopies, at: now) {
                actions.append(.finishWrite(write.id, .success(WriteReceipt(records: write.records, copies: copies))))
            } else {
                remaining.append(write)
            }
        }
        waitingWrites[partition] = remaining.isEmpty ? nil : remaining
        reviewIfUnsettled(partition)
    }

    /// Nil while the write is to go on waiting. One that no replica copies in time is given a spare copy here.
    private mutating func finalCopyCount(
        of write: inout WaitingWrite, in partition: Partition, among peers: [PeerCopy], at now: Moment
    ) -> Int? {
        guard let dot = write.records.last?.dot, self[partition].durable.covers(dot) else { return nil }
        var copies = 1
        var couldCopy = false
        var couldServe = false
        for peer in peers {
            if peer.heads.covers(dot) {
                copies += 1
            } else {
                couldCopy = couldCopy || peer.takesRecords
                couldServe = couldServe || (peer.takesRecords && peer.serves)
            }
        }
        let waited = now.uptime - write.since
        if copies == 1, write.assurance.copies > 1 {
            if write.spare == nil, !couldCopy || waited >= ReplicaLimits.spareDelay, waited < ReplicaLimits.copyWait {
                write.spare = makeSpareCopy(of: write.records, in: partition, at: now)
            }
            if let spare = write.spare {
                let holders = peerCopies(of: .directory)
                if holders.contains(where: { $0.heads.covers(spare) }) {
                    copies = 2
                } else if holders.contains(where: \.takesRecords) {
                    couldCopy = true
                }
            }
        }
        if copies < write.assurance.copies, couldCopy, waited < ReplicaLimits.copyWait { return nil }
        if write.assurance.awaitsAllReplicas, couldServe, waited < ReplicaLimits.spreadWait { return nil }
        return copies
    }

    mutating func refuseUnflushedWrites(_ refusal: WriteRefusal) {
        for (partition, waiting) in waitingWrites.sorted(by: { $0.key < $1.key }) {
            let remaining = waiting.filter { write in
                if let dot = write.records.last?.dot, self[partition].durable.covers(dot) { return true }
                actions.append(.finishWrite(write.id, .failure(refusal)))
                return false
            }
            waitingWrites[partition] = remaining.isEmpty ? nil : remaining
        }
    }

    private func refusal(for write: Write) -> WriteRefusal? {
        if let failure = commits.failure { return .storeFailing(reason: failure.reason) }
        guard self[write.partition].holding.canServe, !write.drafts.isEmpty else { return .notServing }
        return commits.nextByteCount < ReplicaLimits.writeBacklogBytes ? nil : .overloaded
    }

    /// A peer that has a copy of a partition, or is meant to.
    private struct PeerCopy {
        var heads = Heads()
        /// It is up and its disk works, so a write that it lacks may still reach it.
        var takesRecords: Bool
        /// It answers reads of the partition.
        var serves = false
    }

    private func peerCopies(of partition: Partition) -> [PeerCopy] {
        var peerCopies: [PeerCopy] = []
        for index in links.indices where links[index].holdings[partition.index].hasRecords {
            let holding = links[index].holdings[partition.index]
            let isWilling = holding.phase == .active && links[index].condition.isWritable
            peerCopies.append(
                PeerCopy(
                    heads: links[index].heads[partition] ?? Heads(),
                    takesRecords: isWilling && liveness.isUp(links[index].peer), serves: holding.isCurrent))
        }
        // A replica that is up without a link is worth waiting for: the link may be back in a moment.
        for replica in roster.replicas(of: partition) where !hasReported(replica) && liveness.isUp(replica) {
            peerCopies.append(PeerCopy(takesRecords: true))
        }
        return peerCopies
    }
}
