import TocsinReplication

// The messages behind a damaged one wait for its repair, so that they keep their order. If no good copy is in reach they
// go ahead, since they may be urgent, and the damaged one stays owed.
extension TopicDispatch {
    /// Only the places of these messages have reached this node, so its recipients go on by reading the log.
    mutating func damagedMessagesArrived(_ dots: [Dot]) {
        for dot in dots { latest.advance(to: dot) }
        for index in queues.indices { queues[index].isAtLatest = false }
        pendingReviews.addEveryone()
    }

    /// A review does not wait for a repair's commit, or messages would overtake it for as long as the disk takes.
    func isDamageReviewDue(replica: borrowing Replica, at now: Duration) -> Bool {
        guard let damage else { return false }
        if now >= damage.reviewsAt { return true }
        return damage.foundAt.contains { dot, foundAt in
            replica.expectsRepair(of: position(of: dot), foundAt: foundAt, at: now)
                && queues.contains { $0.unreadable.contains(dot) }
        }
    }

    /// Takes the recipients that have passed damaged messages back to them, since they may be readable by now.
    mutating func reviewDamage(repaired: [Dot] = [], at now: Duration) {
        var isAnyOwed = false
        for index in queues.indices where !queues[index].unreadable.isEmpty {
            queues[index].rewind(repaired: repaired, latest: latest)
            isAnyOwed = true
        }
        damage?.reviewsAt = now + DispatchLimits.damageReviewInterval
        for dot in repaired { damage?.foundAt[dot] = nil }
        if !isAnyOwed { damage?.foundAt = [:] }
        if damage?.foundAt.isEmpty == true { damage = nil }
        loadsAt = now
        pendingReviews.addEveryone()
    }

    /// Returns whether a page with these damaged messages is to be read again rather than used.
    mutating func awaitsRepair(of dots: [Dot], replica: borrowing Replica, at now: Duration) -> Bool {
        guard !dots.isEmpty else { return false }
        var known = damage ?? Damage(reviewsAt: now + DispatchLimits.damageReviewInterval)
        for dot in dots where known.foundAt[dot] == nil { known.foundAt[dot] = now }
        damage = known
        return dots.contains { dot in
            let foundAt = known.foundAt[dot, default: now]
            return now - foundAt < DispatchLimits.repairPatience
                || replica.expectsRepair(of: position(of: dot), foundAt: foundAt, at: now)
        }
    }

    private func position(of dot: Dot) -> LanePosition { LanePosition(Lane(topic.shard, dot.origin), dot.sequence) }
}
