// Anti-entropy. The node that lacks records asks for them, one request to a peer at a time, so a slow or new replica
// sets its own pace and costs the others a position rather than a queue.
extension Replica {
    mutating func sendFetches(at now: Moment) {
        guard canTakeRecords else { return }
        for index in links.indices
        where links[index].fetch == nil && !links[index].wanted.isEmpty && now.uptime >= links[index].nextFetchAt {
            let lanes = lanesToFetch(on: index, at: now)
            guard !lanes.isEmpty else {
                // What remains is throttled or on its way from another peer.
                if !links[index].wanted.isEmpty { links[index].nextFetchAt = now.uptime + .milliseconds(20) }
                continue
            }
            links[index].fetch = (lanes, now.uptime)
            let positions = lanes.map { LanePosition($0, self[$0.partition].accepted[$0.origin]) }
            actions.append(.send(.fetch(positions), to: [links[index].peer]))
        }
    }

    mutating func serveFetch(_ positions: [LanePosition], on index: Int) {
        guard !links[index].isServingFetch else { return }
        links[index].isServingFetch = true
        let held = positions.prefix(ReplicaLimits.fetchLanes).filter { self[$0.lane.partition].holding.hasRecords }
        actions.append(.store(.fetch(Array(held), for: links[index].id)))
    }

    mutating func fetchAnswered(_ batches: [Batch], on index: Int, at now: Moment) {
        links[index].fetch = nil
        if batches.isEmpty { links[index].nextFetchAt = now.uptime + ReplicaLimits.tickInterval }
        if let asked = links[index].inquiry {
            links[index].inquiry = nil
            return inquiryAnswered(asked, with: batches, on: index, at: now)
        }
        var transferredBytes = 0
        for batch in batches {
            if isTransfer(batch.lane) { transferredBytes += batch.byteCount }
            receive(batch, on: index)
        }
        let earliest = max(links[index].nextTransferAt, now.uptime - ReplicaLimits.tickInterval)
        links[index].nextTransferAt = earliest + .seconds(transferredBytes) / ReplicaLimits.transferBytesPerSecond
    }

    /// Whether the lane is part of a shard's first copy, whose rate is limited.
    private func isTransfer(_ lane: Lane) -> Bool {
        lane.partition != .directory && !self[lane.partition].holding.isWhole
    }

    /// The directory first, then partitions that this node already serves, then transfers.
    private mutating func lanesToFetch(on index: Int, at now: Moment) -> [Lane] {
        let wanted = links[index].wanted.filter { lane in
            let state = self[lane.partition]
            let theirs = links[index].heads[lane.partition]?[lane.origin] ?? 0
            return state.holding.phase == .active && theirs > state.accepted[lane.origin]
                && lane.origin != state.ownOrigin
        }
        links[index].wanted = wanted
        let recentFetches = links.compactMap(\.fetch).filter { now.uptime - $0.sentAt < ReplicaLimits.fetchTimeout }
        let underWay = Set(recentFetches.flatMap(\.lanes))
        let mayTransfer = now.uptime >= links[index].nextTransferAt
        let ranked = wanted.subtracting(underWay).compactMap { lane -> (urgency: Int, lane: Lane)? in
            if isTransfer(lane) { return mayTransfer ? (2, lane) : nil }
            return (lane.partition == .directory ? 0 : 1, lane)
        }
        return ranked.sorted { $0 < $1 }.prefix(ReplicaLimits.fetchLanes).map(\.lane)
    }
}
