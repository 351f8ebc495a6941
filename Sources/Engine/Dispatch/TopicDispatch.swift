import TocsinReplication

/// One node's work for one topic: as its owner, as a standby, or finishing what it began as either.
struct TopicDispatch: Sendable {
    enum Loading: Equatable, Sendable {
        case idle
        case lastEntries
        case page(ChangeQuery, latest: Heads)
    }

    /// The damaged messages that reads have come across.
    struct Damage: Sendable {
        var foundAt: [Dot: Duration] = [:]
        var reviewsAt: Duration
    }

    let topic: Scope
    /// Sorted by id.
    var queues: [RecipientQueue] = []
    var indices: [RecipientID: Int] = [:]
    var pendingReviews = PendingReviews()
    /// The last review left nobody out.
    var isFullyReviewed = false
    /// An event has touched it since the last review.
    private(set) var isTouched = false
    var window = SendWindow()

    /// The topic's workers that rank before this node. Empty for the owner, and nil when this node is no worker.
    var earlierWorkers: [NodeName]?
    var owner: NodeName?
    /// Set from the moment this node becomes the owner until it may send.
    var takeover: Takeover?
    /// The peers that wait for this node's closing record.
    var claimants: Set<NodeName> = []
    /// The time in the newest progress that each node has reported, and when that arrived.
    var newestReports: [NodeName: (savedAt: UnixMilliseconds, arrivedAt: Duration)] = [:]
    var damage: Damage?
    /// The progress records that were last taken in ahead of their commit.
    var earlyProgress: [Dot] = []
    /// Messages that another node has pushed and that this node lacks, by the twins that it wrote from spare copies.
    private(set) var originals: [Dot: Version] = [:]

    /// The topic's last message in each lane. It is incomplete until `knowsLatest`.
    var latest = Heads()
    var knowsLatest = false
    var loading = Loading.idle
    var loadsAt = Duration.zero
    /// The recipient whose page was loaded last, so that those who lag take turns.
    var lastLoadedIndex = 0
    /// False when no recipient wants a page, which saves looking for one.
    var mayWantPage = false

    var hasUnsavedProgress = false
    var savesAt = Duration.zero
    var lastSavedAt: UnixMilliseconds = 0
    var recent = RecentProgress()

    var isOwner: Bool { earlierWorkers?.isEmpty ?? false }

    /// Nothing is in flight, and all that this node has done is on record.
    var isQuiet: Bool {
        !hasUnsavedProgress && !recent.owesWholeRecord && !window.isSaving && !window.isSending
            && !queues.contains(where: \.isSending)
    }

    var needsWatching: Bool {
        guard isQuiet else { return true }
        guard earlierWorkers != nil else { return false }
        return takeover != nil || !knowsLatest || queues.contains { $0.isPending(latest: latest) }
    }

    /// Returns whether this is the first event since the last review.
    mutating func touch() -> Bool {
        defer { isTouched = true }
        return !isTouched
    }

    mutating func ticked() {
        // A topic ceases to be watched only after a review of everyone.
        if pendingReviews.isBetweenRounds, !needsWatching {
            pendingReviews.addEveryone()
        } else {
            pendingReviews.addSlice()
        }
    }

    mutating func setAudience(_ recipients: [Recipient]) {
        let earlier = queues
        let earlierIndices = indices
        queues = []
        earlyProgress = []
        indices = Dictionary(minimumCapacity: recipients.count)
        for recipient in recipients.sorted(by: { $0.id < $1.id }) where indices[recipient.id] == nil {
            var queue = earlierIndices[recipient.id].map { earlier[$0] } ?? RecipientQueue(recipient)
            queue.since = recipient.since
            queue.channel = recipient.channel
            queue.destination = recipient.destination
            indices[recipient.id] = queues.count
            queues.append(queue)
        }
        pendingReviews.addEveryone()
    }

    mutating func setWorkers(_ workers: [NodeName], own: NodeName, at now: Duration) {
        let wasOwner = isOwner
        earlierWorkers = workers.firstIndex(of: own).map { Array(workers[..<$0]) }
        if isOwner != wasOwner { takeover = isOwner ? Takeover(from: owner, at: now) : nil }
        owner = workers.first
        pendingReviews.addEveryone()
        guard earlierWorkers == nil || (wasOwner && !isOwner) else { return }
        for index in queues.indices where queues[index].isActive {
            // The next owner must hear at once what is in flight, and that the rest is its own.
            if !queues[index].attempts.isEmpty { hasUnsavedProgress = true }
            queues[index].deactivate()
        }
        savesAt = now
    }

    /// Returns the peers to which a claim is to be sent.
    mutating func reviewTakeover(replica: borrowing Replica, at moment: Moment) -> [NodeName] {
        guard takeover != nil else { return [] }
        if let peers = takeover?.review(replica: replica, at: moment) { return peers }
        takeover = nil
        pendingReviews.addEveryone()
        return []
    }

    /// Takes in what a node has recorded. `node` is nil for a record that does not tell what a peer is working on: this
    /// node's own, or a short one.
    mutating func merge(_ progress: Progress, from node: NodeName?, at now: DispatchTime) {
        let isNewest = node.map { noteReport(from: $0, savedAt: progress.savedAt, at: now.uptime) } ?? false
        for group in progress.groups {
            let remaining = min(
                group.busyUntil - max(now.time, progress.savedAt), DispatchLimits.longestRequestedDelay.milliseconds)
            let wait = min(
                group.retryAt - max(now.time, progress.savedAt), DispatchLimits.longestRequestedDelay.milliseconds)
            let busyUntil = group.busyUntil == 0 ? nil : now.uptime + .milliseconds(remaining)
            let isEarlierWorkerBusy =
                remaining > -DispatchLimits.standbyPatience.milliseconds
                && earlierWorkers?.contains { $0 == node } == true
            // Most of a group are in one state here too. They then share the union, and the memory that it takes.
            var last = (own: group.coverage, union: group.coverage)
            for recipient in group.recipients {
                guard let index = indices[recipient] else { continue }
                let own = queues[index].coverage
                if own != last.own { last = (own, own.union(group.coverage)) }
                queues[index].widenCoverage(to: last.union)
                if wait > 0 { queues[index].retryAt = max(queues[index].retryAt, now.uptime + .milliseconds(wait)) }
                guard let node, isNewest else { continue }
                queues[index].busyElsewhere[node] = busyUntil
                if isEarlierWorkerBusy {
                    queues[index].deactivate()
                    queues[index].pendingSince = now.uptime
                }
            }
            // An earlier process of this node may have left a claim that would hold back the next owner.
            if node == nil, remaining > 0 { hasUnsavedProgress = true }
        }
        pendingReviews.addSlice()
    }

    /// Takes in what peers' records that are not committed yet say has been pushed, so that no send repeats it.
    mutating func mergeEarly(_ records: [Record]) {
        let merged = Set(earlyProgress)
        earlyProgress = records.map(\.dot)
        for record in records where !merged.contains(record.dot) {
            for group in (try? Progress(wireBytes: record.value))?.groups ?? [] {
                for index in group.recipients.compactMap({ indices[$0] }) {
                    queues[index].widenCoverage(to: queues[index].coverage.union(group.coverage))
                }
            }
        }
    }

    /// Returns whether a report says what its node is doing now. A closing record and a saved record can overtake each
    /// other. The order is trusted only for as long as a send can last, since a clock may have been set back.
    private mutating func noteReport(from node: NodeName, savedAt: UnixMilliseconds, at now: Duration) -> Bool {
        if let newest = newestReports[node], savedAt <= newest.savedAt {
            if savedAt == newest.savedAt { return true }
            if now - newest.arrivedAt < DispatchLimits.sendTimeout { return false }
        }
        newestReports[node] = (savedAt, now)
        return true
    }

    /// Decides for each recipient that is due whether this node serves it, and queues those with work.
    mutating func reviewRecipients(replica: borrowing Replica, at now: DispatchTime) {
        isTouched = false
        if isDamageReviewDue(replica: replica, at: now.uptime) { reviewDamage(at: now.uptime) }
        let due = pendingReviews.take(of: queues.count)
        isFullyReviewed = due == nil
        let mayServe = knowsLatest && takeover == nil
        let rank = mayServe ? earlierWorkers?.count : nil
        for index in due ?? Array(queues.indices) {
            if let rank { review(index, rank: rank, replica: replica, at: now) }
            if queues[index].wantsPage { mayWantPage = true }
            guard !queues[index].isQueued, queues[index].nextToSend(at: now.uptime) != nil else { continue }
            queues[index].isQueued = true
            window.addTurn(of: queues[index].id, on: queues[index].channel)
        }
    }

    private mutating func review(_ index: Int, rank: Int, replica: borrowing Replica, at now: DispatchTime) {
        if queues[index].dropStale(at: now) { hasUnsavedProgress = true }
        if queues[index].isActive, !queues[index].attempts.isEmpty, !queues[index].isUnreachable,
            now.uptime > queues[index].claimedUntil + DispatchLimits.claimRenewalInterval
        {
            hasUnsavedProgress = true
        }
        if rank > 0 { return standBy(for: index, rank: rank, replica: replica, at: now.uptime) }
        guard !queues[index].isActive, !isBusyElsewhere(index, after: now.uptime, replica: replica, at: now.uptime)
        else {
            return
        }
        queues[index].activate(latest: latest)
    }

    private mutating func standBy(for index: Int, rank: Int, replica: borrowing Replica, at now: Duration) {
        guard queues[index].isPending(latest: latest) else {
            queues[index].deactivate()
            queues[index].pendingSince = nil
            return
        }
        guard !queues[index].isActive else { return }
        let pendingSince = queues[index].pendingSince ?? now
        queues[index].pendingSince = pendingSince
        let cutoff = now - DispatchLimits.standbyPatience * rank
        if pendingSince <= cutoff, !isBusyElsewhere(index, after: cutoff, replica: replica, at: now) {
            queues[index].activate(latest: latest)
        }
    }

    /// Whether a node that may still run has reported work for a recipient that lasts beyond a time.
    private func isBusyElsewhere(_ index: Int, after time: Duration, replica: borrowing Replica, at now: Duration)
        -> Bool
    {
        queues[index].busyElsewhere.contains { node, end in end > time && mayRun(node, replica: replica, at: now) }
    }

    /// A node's report can come through others before the node itself has dialled, so it is given time to do that.
    private func mayRun(_ node: NodeName, replica: borrowing Replica, at now: Duration) -> Bool {
        if replica.isUp(node) { return true }
        guard !replica.hasMet(node), let report = newestReports[node] else { return false }
        return now - report.arrivedAt < ReplicaLimits.introductionWait
    }

    /// Takes the topic's turn on a channel. Nil means that it has nothing to send now, and leaves the channel's queue.
    mutating func startSending(on channel: Int, shares: inout UserShares, at now: Duration) -> Delivery? {
        while let recipient = window.takeTurn(on: channel, at: now) {
            guard let index = indices[recipient] else { continue }
            // A device that has changed its platform goes on in the other channel's queue.
            guard queues[index].channel == channel, !queues[index].isSending || window.allowsParallelSends(on: channel),
                let next = queues[index].nextToSend(at: now)
            else {
                queues[index].isQueued = false
                continue
            }
            let user = queues[index].user
            let destination = queues[index].destination
            guard maySend(to: index, on: channel, shares: shares) else {
                if queues[index].isSending {
                    queues[index].isQueued = false
                } else {
                    let turn = UserShares.Turn(topic: topic, recipient: recipient)
                    shares.hold(turn, of: user, to: destination, isUnreachable: queues[index].isUnreachable)
                }
                continue
            }
            shares.sendStarted(for: user, to: destination)
            window.sendStarted(on: channel)
            let delivery = queues[index].startSending(next, at: now)
            queues[index].isQueued = queues[index].hasUnsent
            if queues[index].isQueued { window.addTurn(of: recipient, on: channel) }
            return delivery
        }
        return nil
    }

    /// The less a recipient has answered, the more room must be free. So those that hang leave room for the others.
    private func maySend(to index: Int, on channel: Int, shares: UserShares) -> Bool {
        if shares.hasAmpleRoom, window.hasAmpleRoom(on: channel) { return true }
        let isWithinShare = shares.isWithinShare(queues[index].user)
        return switch (queues[index].isSending, queues[index].isUnreachable) {
        case (false, false): isWithinShare || hasRoomBeyondShare(for: index, on: channel, shares: shares)
        case (false, true), (true, false): isWithinShare
        case (true, true): false
        }
    }

    /// A server that has many of a user's sends in flight may be hanging, and leaves room for their other servers.
    private func hasRoomBeyondShare(for index: Int, on channel: Int, shares: UserShares) -> Bool {
        guard let destination = queues[index].destination, shares.isBusy(destination) else {
            return shares.hasSpareRoom && window.hasSpareRoom(on: channel)
        }
        return shares.hasRoomForBusyDestinations && window.hasRoomForBusyDestinations(on: channel)
    }

    mutating func sendFinished(_ delivery: Delivery, _ outcome: SendOutcome, at now: Duration) {
        window.sendFinished(on: delivery.channel, wasDelivered: outcome == .delivered)
        hasUnsavedProgress = true
        guard let index = indices[delivery.recipient] else { return }
        queues[index].sendFinished(delivery.message, outcome, at: now)
        recent.sendFinished(for: delivery.recipient, leaving: queues[index].coverage)
        pendingReviews.add(index)
    }

    mutating func remember(_ original: Record, of twin: Dot) {
        guard originals.count < DispatchLimits.rememberedOriginals else { return }
        if queues.contains(where: { $0.coverage.contains(original.dot) }) { originals[twin] = original.version }
    }

    private func withOriginal(_ message: StoredRecord) -> StoredRecord {
        guard let original = originals[message.record.dot] else { return message }
        return StoredRecord(message.record, rivals: message.rivals + [original])
    }

    mutating func messageCommitted(_ stored: StoredRecord, traits: MessageTraits, at now: DispatchTime) {
        let message = withOriginal(stored)
        latest.advance(to: message.record.dot)
        pendingReviews.addEveryone()
        for index in queues.indices where queues[index].isAtLatest {
            invariant(queues[index].isActive, "only a recipient that this node serves takes messages as they come")
            if !queues[index].hasRoom {
                queues[index].isAtLatest = false
            } else if queues[index].take(message, traits: traits, at: now) {
                hasUnsavedProgress = true
            }
        }
    }

    /// The next read that this topic needs, if any.
    mutating func startLoading(kinds: [RecordKind], at now: DispatchTime) -> DispatchAction? {
        guard loading == .idle, earlierWorkers != nil, now.uptime >= loadsAt else { return nil }
        guard knowsLatest else {
            loading = .lastEntries
            return .loadLastEntries(topic: topic)
        }
        guard mayWantPage else { return nil }
        let count = queues.count
        let firstTurn = lastLoadedIndex + 1
        let turns = queues.indices.lazy.map { ($0 + firstTurn) % count }
        guard let index = turns.first(where: { queues[$0].wantsPage }), let position = queues[index].position else {
            mayWantPage = false
            return nil
        }
        var query = ChangeQuery(
            scope: topic, kinds: kinds, after: position, limit: DispatchLimits.openMessagesPerRecipient)
        query.endsAtLastEntry = true
        query.notBefore = queues.lazy.filter { $0.position == position }.map { $0.earliestOwed(at: now) }.min() ?? .zero
        loading = .page(query, latest: latest)
        lastLoadedIndex = index
        return .loadPage(query)
    }

    /// Gives a page to every recipient that it follows on from.
    mutating func pageLoaded(
        _ page: ChangePage, traits: (Record) -> MessageTraits, replica: borrowing Replica, at now: DispatchTime
    ) {
        guard case .page(let query, let latestWhenAsked) = loading else { return }
        guard !awaitsRepair(of: page.damaged, replica: replica, at: now.uptime) else {
            loadsAt = now.uptime + DispatchLimits.storeRetryDelay
            return
        }
        let end = (page.hasMore ? page.through : page.through.union(latestWhenAsked)).dots
        let messages = page.records.map { (withOriginal($0), traits($0.record)) }
        for index in queues.indices where !queues[index].isAtLatest {
            guard queues[index].position?.covers(query.after) == true,
                queues[index].earliestOwed(at: now) >= query.notBefore
            else { continue }
            var untaken = messages[...]
            while queues[index].hasRoom, let (message, traits) = untaken.popFirst() {
                let dot = message.record.dot
                for damaged in page.damaged where damaged.origin == dot.origin && damaged < dot {
                    queues[index].skip(damaged)
                }
                _ = queues[index].take(message, traits: traits, at: now)
            }
            if untaken.isEmpty {
                for damaged in page.damaged { queues[index].skip(damaged) }
                for dot in end { queues[index].pass(dot) }
            }
            queues[index].isAtLatest = queues[index].position?.covers(latest) ?? false
            hasUnsavedProgress = true
        }
    }
}
