import TocsinReplication

/// One node's work for one topic: as its owner, as a standby, or finishing what it began as either.
struct TopicDispatch: Sendable {
    enum Loading: Equatable, Sendable {
        case idle
        case lastEntries
        case page(ChangeQuery, latest: Heads)
    }

    let topic: Scope
    /// Sorted by id.
    var queues: [RecipientQueue] = []

    /// The nodes that come before this one. Nil when this node is not in the running.
    var superiors: [NodeName]?
    var owner: NodeName?
    var startsAt: Duration

    /// The topic's last message in each lane. It is incomplete until `knowsLatest`.
    var latest = Heads()
    var knowsLatest = false
    var loading = Loading.idle
    var loadsAt = Duration.zero
    /// Whose page was loaded last, so that laggards take turns.
    var lastLoadedIndex = 0

    var hasNews = false
    var isSaving = false
    var savesAt = Duration.zero

    func index(of id: RecipientID) -> Int? {
        var range = queues.indices
        while !range.isEmpty {
            let middle = range.lowerBound + range.count / 2
            if queues[middle].id == id { return middle }
            range = queues[middle].id < id ? (middle + 1)..<range.upperBound : range.lowerBound..<middle
        }
        return nil
    }

    /// Nothing is in flight, and all that this node has done is on record.
    var isQuiet: Bool { !hasNews && !isSaving && !queues.contains { $0.attempts.contains(where: \.isInFlight) } }

    var needsWatching: Bool {
        !isQuiet || (superiors != nil && (!knowsLatest || queues.contains { $0.isPending(latest: latest) }))
    }

    mutating func setAudience(_ recipients: [Recipient]) {
        let byID = Dictionary(recipients.map { ($0.id, $0) }) { first, _ in first }
        queues = byID.values.sorted { $0.id < $1.id }.map { recipient in
            var queue = index(of: recipient.id).map { queues[$0] } ?? RecipientQueue(recipient)
            (queue.since, queue.channel) = (recipient.since, recipient.channel)
            return queue
        }
    }

    mutating func setWorkers(_ workers: [NodeName], own: NodeName, isUp: (NodeName) -> Bool, at now: Duration) {
        let wasOwner = superiors?.isEmpty ?? false
        superiors = workers.firstIndex(of: own).map { Array(workers[..<$0]) }
        let isOwner = superiors?.isEmpty ?? false
        if isOwner, !wasOwner, let owner, owner != own, isUp(owner) { startsAt = now + DispatchLimits.handoverDelay }
        owner = workers.first
        guard superiors == nil || (wasOwner && !isOwner) else { return }
        for index in queues.indices where queues[index].isActive {
            // The next owner must hear at once what is in flight, and that the rest is its own.
            if !queues[index].attempts.isEmpty { hasNews = true }
            queues[index].deactivate()
        }
        savesAt = now
    }

    /// Takes in what a node has recorded. `node` is nil for this node's own record.
    mutating func merge(_ progress: Progress, from node: NodeName?, at now: DispatchTime) {
        for group in progress.groups {
            let remaining = min(
                group.busyUntil - max(now.time, progress.savedAt), DispatchLimits.longestRequestedDelay.milliseconds)
            let wait = min(
                group.retryAt - max(now.time, progress.savedAt), DispatchLimits.longestRequestedDelay.milliseconds)
            let busyUntil = group.busyUntil == 0 ? nil : now.uptime + .milliseconds(remaining)
            for index in group.recipients.compactMap(index(of:)) {
                queues[index].merge(group.coverage)
                if wait > 0 { queues[index].retryAt = max(queues[index].retryAt, now.uptime + .milliseconds(wait)) }
                guard let node else { continue }
                queues[index].busyElsewhere[node] = busyUntil
                if remaining > -DispatchLimits.standbyPatience.milliseconds, superiors?.contains(node) == true {
                    queues[index].deactivate()
                    queues[index].pendingSince = now.uptime
                }
            }
            // An earlier process of this node may have left a claim that would hold back the next owner.
            if node == nil, remaining > 0 { hasNews = true }
        }
    }

    /// Decides for each recipient whether this node serves it.
    mutating func reviewRecipients(isUp: (NodeName) -> Bool, at now: DispatchTime) {
        guard let superiors, knowsLatest, now.uptime >= startsAt else { return }
        for index in queues.indices {
            if queues[index].dropStale(at: now) { hasNews = true }
            if queues[index].isActive, !queues[index].attempts.isEmpty, !queues[index].isUnreachable,
                now.uptime > queues[index].reassuredUntil + DispatchLimits.reassuranceInterval
            {
                hasNews = true
            }
            if superiors.isEmpty, queues[index].isActive { continue }
            let busyUntil = queues[index].busyElsewhere.filter { isUp($0.key) }.values.max()
            if superiors.isEmpty {
                if busyUntil.map({ $0 <= now.uptime }) ?? true { queues[index].activate(latest: latest) }
            } else {
                standBy(for: index, rank: superiors.count, busyUntil: busyUntil, at: now.uptime)
            }
        }
    }

    private mutating func standBy(for index: Int, rank: Int, busyUntil: Duration?, at now: Duration) {
        guard queues[index].isPending(latest: latest) else {
            queues[index].deactivate()
            queues[index].pendingSince = nil
            return
        }
        guard !queues[index].isActive else { return }
        let pendingSince = queues[index].pendingSince ?? now
        queues[index].pendingSince = pendingSince
        if now >= max(pendingSince, busyUntil ?? pendingSince) + DispatchLimits.standbyPatience * rank {
            queues[index].activate(latest: latest)
        }
    }

    mutating func messageCommitted(_ message: StoredRecord, traits: MessageTraits, at now: DispatchTime) {
        latest.advance(to: message.record.dot)
        for index in queues.indices where queues[index].isLevel {
            if !queues[index].hasRoom {
                queues[index].isLevel = false
            } else if queues[index].take(message, traits: traits, at: now) {
                hasNews = true
            }
        }
    }

    /// The next read that this topic needs, if any.
    mutating func startLoading(kinds: [RecordKind], at now: DispatchTime) -> DispatchAction? {
        guard loading == .idle, superiors != nil, now.uptime >= loadsAt else { return nil }
        guard knowsLatest else {
            loading = .lastEntries
            return .loadLastEntries(topic: topic)
        }
        let turns = queues.indices.lazy.map { [count = queues.count, last = lastLoadedIndex] in ($0 + last + 1) % count
        }
        guard let index = turns.first(where: { queues[$0].wantsPage }), let position = queues[index].position else {
            return nil
        }
        var query = ChangeQuery(
            scope: topic, kinds: kinds, after: position, limit: DispatchLimits.openMessagesPerRecipient)
        query.endsAtLastEntry = true
        query.notBefore = queues.lazy.filter { $0.position == position }.map { $0.earliestOwed(at: now) }.min() ?? .zero
        (loading, lastLoadedIndex) = (.page(query, latest: latest), index)
        return .loadPage(query)
    }

    /// Gives a page to every recipient that it follows on from.
    mutating func pageLoaded(_ page: ChangePage, traits: (Record) -> MessageTraits, at now: DispatchTime) {
        guard case .page(let query, let latestWhenAsked) = loading else { return }
        let end = (page.hasMore ? page.through : page.through.union(latestWhenAsked)).dots
        let messages = page.records.map { ($0, traits($0.record)) }
        for index in queues.indices where !queues[index].isLevel {
            guard queues[index].position?.covers(query.after) == true,
                queues[index].earliestOwed(at: now) >= query.notBefore
            else { continue }
            var untaken = messages[...]
            while queues[index].hasRoom, let (message, traits) = untaken.popFirst() {
                _ = queues[index].take(message, traits: traits, at: now)
            }
            if untaken.isEmpty { for dot in end { queues[index].pass(dot) } }
            queues[index].isLevel = queues[index].position?.covers(latest) ?? false
            hasNews = true
        }
    }

    /// What to record now, if anything.
    mutating func startSaving(at now: DispatchTime) -> Progress? {
        guard hasNews, !isSaving, now.uptime >= savesAt else { return nil }
        (hasNews, isSaving, savesAt) = (false, true, now.uptime + DispatchLimits.progressInterval)
        struct State: Hashable {
            let coverage: Coverage
            let busyUntil: UnixMilliseconds
            let retryAt: UnixMilliseconds
        }
        var groups: [Progress.Group] = []
        var positions: [State: Int] = [:]
        for index in queues.indices {
            let busyUntil = queues[index].busyUntil(at: now.uptime)
            queues[index].reassuredUntil = busyUntil ?? now.uptime
            // Whole seconds, so that recipients in much the same state share a group.
            let time = { (end: Duration) in now.time + ((end - now.uptime).milliseconds + 999) / 1000 * 1000 }
            let state = State(
                coverage: queues[index].coverage, busyUntil: busyUntil.map(time) ?? 0,
                retryAt: queues[index].retryAt > now.uptime ? time(queues[index].retryAt) : 0)
            if positions[state] == nil {
                positions[state] = groups.count
                groups.append(
                    Progress.Group(
                        coverage: state.coverage, busyUntil: state.busyUntil, retryAt: state.retryAt, recipients: []))
            }
            if let position = positions[state] { groups[position].recipients.append(queues[index].id) }
        }
        return Progress(savedAt: now.time, groups: groups)
    }
}
