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
    var indices: [RecipientID: Int] = [:]
    var agenda = Agenda()
    /// The last review left nobody out.
    var isFullyReviewed = false
    var window = SendWindow()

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
    /// False spares the search for a recipient that wants a page.
    var mayWantPage = false

    var hasNews = false
    var savesAt = Duration.zero

    /// Nothing is in flight, and all that this node has done is on record.
    var isQuiet: Bool { !hasNews && !window.isSaving && !window.isSending && !queues.contains(where: \.isSending) }

    var needsWatching: Bool {
        !isQuiet || (superiors != nil && (!knowsLatest || queues.contains { $0.isPending(latest: latest) }))
    }

    mutating func ticked() {
        // A topic ceases to be watched only after a review of everyone.
        if agenda.isBetweenRounds, !needsWatching { agenda.addEveryone() } else { agenda.addSlice() }
    }

    mutating func setAudience(_ recipients: [Recipient]) {
        let (earlier, earlierIndices) = (queues, indices)
        (queues, indices) = ([], Dictionary(minimumCapacity: recipients.count))
        for recipient in recipients.sorted(by: { $0.id < $1.id }) where indices[recipient.id] == nil {
            var queue = earlierIndices[recipient.id].map { earlier[$0] } ?? RecipientQueue(recipient)
            (queue.since, queue.channel) = (recipient.since, recipient.channel)
            indices[recipient.id] = queues.count
            queues.append(queue)
        }
        agenda.addEveryone()
    }

    mutating func setWorkers(_ workers: [NodeName], own: NodeName, isUp: (NodeName) -> Bool, at now: Duration) {
        let wasOwner = superiors?.isEmpty ?? false
        superiors = workers.firstIndex(of: own).map { Array(workers[..<$0]) }
        let isOwner = superiors?.isEmpty ?? false
        if isOwner, !wasOwner, let owner, owner != own, isUp(owner) { startsAt = now + DispatchLimits.handoverDelay }
        owner = workers.first
        agenda.addEveryone()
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
            let isSuperiorWorking =
                remaining > -DispatchLimits.standbyPatience.milliseconds
                && superiors?.contains { $0 == node } == true
            // Most of a group are in one state here too. They then share the union, and the memory that it takes.
            var last = (own: group.coverage, union: group.coverage)
            for recipient in group.recipients {
                guard let index = indices[recipient] else { continue }
                let own = queues[index].coverage
                if own != last.own { last = (own, own.union(group.coverage)) }
                queues[index].widenCoverage(to: last.union)
                if wait > 0 { queues[index].retryAt = max(queues[index].retryAt, now.uptime + .milliseconds(wait)) }
                guard let node else { continue }
                queues[index].busyElsewhere[node] = busyUntil
                if isSuperiorWorking {
                    queues[index].deactivate()
                    queues[index].pendingSince = now.uptime
                }
            }
            // An earlier process of this node may have left a claim that would hold back the next owner.
            if node == nil, remaining > 0 { hasNews = true }
        }
        agenda.addSlice()
    }

    /// Decides for each recipient on the agenda whether this node serves it, and puts those with work in line.
    mutating func reviewRecipients(isUp: (NodeName) -> Bool, at now: DispatchTime) {
        let due = agenda.take(of: queues.count)
        isFullyReviewed = due == nil
        let rank = knowsLatest && now.uptime >= startsAt ? superiors?.count : nil
        for index in due ?? Array(queues.indices) {
            if let rank { review(index, rank: rank, isUp: isUp, at: now) }
            if queues[index].wantsPage { mayWantPage = true }
            guard !queues[index].isInLine, queues[index].nextToSend(at: now.uptime) != nil else { continue }
            queues[index].isInLine = true
            window.shares[queues[index].channel, default: .init()].line.append(queues[index].id)
        }
    }

    private mutating func review(_ index: Int, rank: Int, isUp: (NodeName) -> Bool, at now: DispatchTime) {
        if queues[index].dropStale(at: now) { hasNews = true }
        if queues[index].isActive, !queues[index].attempts.isEmpty, !queues[index].isUnreachable,
            now.uptime > queues[index].reassuredUntil + DispatchLimits.reassuranceInterval
        {
            hasNews = true
        }
        if rank > 0 { return standBy(for: index, rank: rank, isUp: isUp, at: now.uptime) }
        guard !queues[index].isActive, queues[index].busyElsewhere.allSatisfy({ $1 <= now.uptime || !isUp($0) }) else {
            return
        }
        queues[index].activate(latest: latest)
    }

    private mutating func standBy(for index: Int, rank: Int, isUp: (NodeName) -> Bool, at now: Duration) {
        guard queues[index].isPending(latest: latest) else {
            queues[index].deactivate()
            queues[index].pendingSince = nil
            return
        }
        guard !queues[index].isActive else { return }
        let pendingSince = queues[index].pendingSince ?? now
        queues[index].pendingSince = pendingSince
        let cutoff = now - DispatchLimits.standbyPatience * rank
        if pendingSince <= cutoff, queues[index].busyElsewhere.allSatisfy({ $1 <= cutoff || !isUp($0) }) {
            queues[index].activate(latest: latest)
        }
    }

    /// The channels in whose lines the topic must now be put.
    mutating func joinLines(at now: Duration) -> [Int] {
        let channels = window.shares.keys.filter { channel in
            window.shares[channel].map { !$0.isInLine && !$0.line.isEmpty } == true
                && window.hasRoom(on: channel, at: now)
        }
        for channel in channels { window.shares[channel]?.isInLine = true }
        return channels
    }

    /// Takes the topic's turn in a channel's line. Nil means that it leaves the line.
    mutating func startSending(on channel: Int, at now: Duration) -> Delivery? {
        while window.hasRoom(on: channel, at: now), let recipient = window.shares[channel]?.line.popFirst() {
            guard let index = indices[recipient] else { continue }
            // A device that has changed its platform goes on in the other channel's line.
            guard queues[index].channel == channel, !queues[index].isSending || window.allowsParallelSends(on: channel),
                let next = queues[index].nextToSend(at: now)
            else {
                queues[index].isInLine = false
                continue
            }
            window.shares[channel]?.line.append(recipient)
            window.sendStarted(on: channel)
            return queues[index].startSending(next, at: now)
        }
        window.shares[channel]?.isInLine = false
        if window.shares[channel]?.line.isEmpty == true { window.shares[channel]?.line = [] }
        return nil
    }

    mutating func sendFinished(_ delivery: Delivery, _ outcome: SendOutcome, at now: Duration) {
        window.sendFinished(on: delivery.channel, wasDelivered: outcome == .delivered)
        hasNews = true
        guard let index = indices[delivery.recipient] else { return }
        queues[index].sendFinished(delivery.message, outcome, at: now)
        agenda.add(index)
    }

    mutating func messageCommitted(_ message: StoredRecord, traits: MessageTraits, at now: DispatchTime) {
        latest.advance(to: message.record.dot)
        agenda.addEveryone()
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
        guard mayWantPage else { return nil }
        let turns = queues.indices.lazy.map { [count = queues.count, last = lastLoadedIndex] in ($0 + last + 1) % count
        }
        guard let index = turns.first(where: { queues[$0].wantsPage }), let position = queues[index].position else {
            mayWantPage = false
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
        guard hasNews, !window.isSaving, now.uptime >= savesAt || window.needsSaving else { return nil }
        (hasNews, savesAt) = (false, now.uptime + DispatchLimits.progressInterval)
        window.saveStarted(at: now.uptime)
        struct State: Hashable {
            let coverage: Coverage
            let busyUntil: UnixMilliseconds
            let retryAt: UnixMilliseconds
        }
        var groups: [Progress.Group] = []
        var positions: [State: Int] = [:]
        // Whole seconds, so that recipients in much the same state share a group.
        let time = { (end: Duration) in now.time + ((end - now.uptime).milliseconds + 999) / 1000 * 1000 }
        // Neighbours are served together, so they are taken in runs that are in the same state.
        var index = 0
        while index < queues.count {
            let busyUntil = queues[index].renewClaim(at: now.uptime)
            let retryAt = queues[index].retryAt
            let state = State(
                coverage: queues[index].coverage, busyUntil: busyUntil.map(time) ?? 0,
                retryAt: retryAt > now.uptime ? time(retryAt) : 0)
            let position = positions[state] ?? groups.count
            if position == groups.count {
                positions[state] = position
                groups.append(
                    Progress.Group(
                        coverage: state.coverage, busyUntil: state.busyUntil, retryAt: state.retryAt, recipients: []))
            }
            let coverage = groups[position].coverage
            var run = [queues[index].id]
            index += 1
            while index < queues.count,
                queues[index].joinsRun(coverage, busyUntil: busyUntil, retryAt: retryAt, at: now.uptime)
            {
                run.append(queues[index].id)
                index += 1
            }
            groups[position].recipients += run
        }
        return Progress(savedAt: now.time, groups: groups)
    }

    mutating func saveFinished(succeeded: Bool, at now: Duration) {
        window.saveFinished(succeeded: succeeded)
        if !succeeded { (hasNews, savesAt) = (true, now + DispatchLimits.storeRetryDelay) }
    }
}
