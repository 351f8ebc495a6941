/// Background work on the store. Each kind has one step with the store at a time, so that writes get their turn.
struct Upkeep: Sendable {
    var isTidying = false
    var tidyDueAt: Duration?
    var partitionsWithOverwritten: [Partition] = []
    /// When the store last answered a step of tidying, and so listed its damaged records.
    var tidiedAt: Duration?
    var hasTidyingFailed = false

    var isAuditing = false
    var auditDueAt: Duration
    /// Where the audit goes on. Nil between passes.
    var auditPosition: LanePosition?
    /// Stretches that are being read for peers.
    var inspectionCount = 0

    static let inspectionLimit = 64

    init(at now: Duration) { auditDueAt = now + ReplicaLimits.firstAuditDelay }

    mutating func hurryTidying() { tidyDueAt = nil }
}

extension Replica {
    mutating func startUpkeep(at now: Moment) {
        let tidyDueAt = upkeep.tidyDueAt ?? now.uptime
        if !upkeep.isTidying, now.uptime >= tidyDueAt { startTidying(at: now) }
        if !upkeep.isAuditing, now.uptime >= upkeep.auditDueAt { continueAudit(at: now) }
    }

    // MARK: Expiry, compaction and dropping

    private mutating func startTidying(at now: Moment) {
        var order = TidyOrder(expiryTime: clock.expiryTime(at: now))
        order.dropping = Partition.shards.filter { self[$0].holding.phase == .dropping }
        for partition in upkeep.partitionsWithOverwritten { order.stableHeads[partition] = stableHeads(of: partition) }
        upkeep.isTidying = true
        upkeep.tidyDueAt = now.uptime + ReplicaLimits.tidyInterval
        actions.append(.store(.tidy(order)))
    }

    mutating func tidied(_ result: TidyResult?, at now: Moment) {
        invariant(upkeep.isTidying, "the store answers each step of tidying once")
        upkeep.isTidying = false
        upkeep.hasTidyingFailed = result == nil
        guard let result else { return }
        upkeep.tidiedAt = now.uptime
        upkeep.partitionsWithOverwritten = result.partitionsWithOverwritten
        reviewDamage(result.damaged, at: now)
        if result.hasMore { upkeep.hurryTidying() }
        for partition in result.dropped where self[partition].holding.phase == .dropping {
            setHolding(Holding(), of: partition)
            unreviewed.insert(partition)
        }
    }

    /// What every live replica holds, or nil when one of them has not said.
    private func stableHeads(of partition: Partition) -> Heads? {
        guard self[partition].holding.isCurrent else { return nil }
        var stable = self[partition].durable
        for replica in roster.replicas(of: partition) where replica != name && liveness.isUp(replica) {
            guard let index = linkIndex(replica), let heads = links[index].heads[partition] else { return nil }
            stable = stable.intersection(heads)
        }
        return stable
    }

    // MARK: Audits

    // Equal heads should mean equal content. A slow walk through every lane checks that they do, stretch by stretch.
    private mutating func continueAudit(at now: Moment) {
        guard let stretch = nextStretch(at: now) else {
            upkeep.auditPosition = nil
            upkeep.auditDueAt = now.uptime + ReplicaLimits.auditPause
            return
        }
        upkeep.isAuditing = true
        upkeep.auditPosition = LanePosition(stretch.lane, stretch.through)
        actions.append(.store(.inspect(stretch, purpose: .offerDigest)))
    }

    private func nextStretch(at now: Moment) -> Stretch? {
        let position = upkeep.auditPosition
        for partition in Partition.all.dropFirst(position?.lane.partition.index ?? 0) {
            for head in stableHeads(of: partition)?.dots ?? [] {
                let lane = Lane(partition, head.origin)
                if let position, lane < position.lane { continue }
                var after: Int64 = 0
                if let position, lane == position.lane { after = position.sequence }
                guard head.sequence > after else { continue }
                return Stretch(lane: lane, after: after, through: head.sequence, time: clock.expiryTime(at: now))
            }
        }
        return nil
    }

    mutating func auditArrived(_ digest: StretchDigest, on index: Int) {
        inspect(digest.stretch, for: .compare(digest, from: links[index].id))
    }

    mutating func repairArrived(_ batch: Batch, wantsAnswer: Bool, on index: Int, at now: Moment) {
        let time = clock.expiryTime(at: now)
        let stretch = Stretch(lane: batch.lane, after: batch.after, through: batch.through, time: time)
        guard holds(stretch), canTakeRecords else { return }
        if wantsAnswer { inspect(stretch, for: .answerRepair(links[index].id)) }
        var batch = batch
        batch.records.removeAll { $0.hasExpired(by: time) }
        guard !batch.records.isEmpty else { return }
        queueRepair(batch)
    }

    mutating func inspected(_ batch: Batch?, time: UnixMilliseconds, for purpose: Inspection, at now: Moment) {
        switch purpose {
        case .offerDigest:
            invariant(upkeep.isAuditing, "the store answers each step of an audit once")
            upkeep.isAuditing = false
            let earliest = max(upkeep.auditDueAt, now.uptime - ReplicaLimits.tickInterval)
            upkeep.auditDueAt = earliest + .seconds(4096 + (batch?.byteCount ?? 0)) / ReplicaLimits.auditBytesPerSecond
            if !commits.isIdle { upkeep.auditDueAt = max(upkeep.auditDueAt, now.uptime + ReplicaLimits.busyAuditPause) }
            guard let batch else { return }
            // A stretch that was cut short goes on from the cut. A whole one ends its lane, however that grows.
            let isCut = batch.through != upkeep.auditPosition?.sequence
            upkeep.auditPosition = LanePosition(batch.lane, isCut ? batch.through : .max)
            let partition = batch.lane.partition
            let peers = links.filter { !$0.isCongested && $0.holdings[partition.index].isCurrent }.map(\.peer)
            if !peers.isEmpty { actions.append(.send(.audit(StretchDigest(of: batch, at: time)), to: peers)) }
        case .compare(let theirs, let link):
            upkeep.inspectionCount -= 1
            if let batch, StretchDigest(of: batch, at: time) != theirs {
                sendRepair(batch, wantsAnswer: true, on: link)
            }
        case .answerRepair(let link):
            upkeep.inspectionCount -= 1
            if let batch { sendRepair(batch, wantsAnswer: false, on: link) }
        case .handOver(let serial):
            stretchRead(batch, serial: serial, time: time, at: now)
        case .answerOffer(let serial, let theirs, let link):
            upkeep.inspectionCount -= 1
            answerOffer(serial: serial, isHeld: batch.map { StretchDigest(of: $0, at: time) } == theirs, on: link)
        }
        invariant(upkeep.inspectionCount >= 0, "the store answers each inspection once")
    }

    func holds(_ stretch: Stretch) -> Bool {
        let state = self[stretch.lane.partition]
        return state.holding.canServe && state.durable[stretch.lane.origin] >= stretch.through
    }

    mutating func inspect(_ stretch: Stretch, for purpose: Inspection) {
        guard holds(stretch), upkeep.inspectionCount < Upkeep.inspectionLimit else { return }
        upkeep.inspectionCount += 1
        actions.append(.store(.inspect(stretch, purpose: purpose)))
    }

    private mutating func sendRepair(_ batch: Batch, wantsAnswer: Bool, on link: LinkID) {
        guard let index = linkIndex(link), !links[index].isCongested else { return }
        actions.append(.send(.repair(batch, wantsAnswer: wantsAnswer), to: [link.peer]))
    }
}
