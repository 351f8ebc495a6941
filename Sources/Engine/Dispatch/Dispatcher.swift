import TocsinReplication

/// The rules by which a node pushes messages: events in, actions out, with no I/O and no clock of its own.
///
/// A topic's owner is the first of `Replica.workers`. What remains to be sent is derived from the log and the nodes'
/// progress records, so any replica can take over with no election. A push is recorded after it is sent: a failure
/// may repeat one, and cannot lose one.
package struct Dispatcher: Sendable {
    /// The topics that have something to send through one provider, in the order of their turns.
    private struct Channel {
        var waiting: ArraySlice<Scope> = []
        var shares = UserShares()
    }

    private let kinds: [RecordKind]
    private let traits: @Sendable (Record) -> MessageTraits

    private var topics: [Scope: TopicDispatch] = [:]
    /// Topics with work or a timer running, which every tick looks at.
    private var watched: Set<Scope> = []
    /// Topics that recent events have touched.
    private var touched: Set<Scope> = []
    private var outbox = HandoverOutbox()

    private var channels: [Int: Channel] = [:]
    /// When each shard's workers last changed, or a peer last showed that it sees other ones.
    private var rolesChangedAt: [Partition: Duration] = [:]
    private var horizon = UnixMilliseconds.max
    private var isStopping = false
    /// Set once a stopping node has finished and saved its sends.
    private var farewell: Farewell?

    /// `kinds` are the entries that are pushed.
    package init(kinds: [RecordKind], traits: @escaping @Sendable (Record) -> MessageTraits) {
        self.kinds = kinds
        self.traits = traits
    }

    /// No send is in flight, and every finished one is known to the nodes in reach that could take over.
    package var isQuiet: Bool { isDrained && (!isStopping || farewell?.isOver == true) }

    private var isDrained: Bool {
        channels.values.allSatisfy { $0.shares.inFlightCount == 0 }
            && watched.union(touched).allSatisfy { topics[$0]?.isQuiet ?? true }
    }

    /// How many recipients this node has something to send to, or to send again, counted for each topic.
    package var backlog: Int {
        watched.reduce(0) { sum, scope in
            guard let topic = topics[scope] else { return sum }
            return sum + topic.queues.count { $0.isActive && $0.isPending(latest: topic.latest) }
        }
    }

    /// Whether every recipient has had all of a topic's entries, and that is on record. The topic may then be forgotten
    /// until its next entry, or until its audience changes.
    package func isSettled(_ scope: Scope) -> Bool {
        guard let topic = topics[scope] else { return true }
        return topic.knowsLatest && topic.loading == .idle && topic.claimants.isEmpty && topic.isQuiet
            && !topic.queues.contains { $0.isPending(latest: topic.latest) }
    }

    package mutating func handle(_ event: DispatchEvent, replica: borrowing Replica, at moment: Moment) {
        let now = DispatchTime(of: replica, at: moment, horizon: horizon)
        switch event {
        case .ticked:
            for topic in watched { update(topic) { $0.ticked() } }
            for channel in channels.keys.sorted() {
                queue(channels[channel]?.shares.releaseTurnsWithinShare() ?? [], on: channel)
            }
            if isStopping { reviewFarewell(replica: replica, at: now) }
        case .noticed(let notice):
            noticed(notice, replica: replica, at: now)
        case .audienceChanged(let topic, let recipients):
            setAudience(recipients, of: topic, replica: replica, at: now)
        case .lastEntriesLoaded(let topic, let heads):
            finishLoading(topic, heads, at: now) { dispatch, heads in
                guard dispatch.loading == .lastEntries else { return }
                dispatch.latest = dispatch.latest.union(heads)
                dispatch.knowsLatest = true
            }
        case .pageLoaded(let topic, let page):
            finishLoading(topic, page, at: now) { [traits] in
                $0.pageLoaded($1, traits: traits, replica: replica, at: now)
            }
        case .sendFinished(let delivery, let outcome):
            let turns = channels[delivery.channel, default: Channel()].shares.sendFinished(
                for: delivery.user, to: delivery.destination)
            queue(turns, on: delivery.channel)
            update(delivery.topic) { $0.sendFinished(delivery, outcome, at: now.uptime) }
        case .receiptArrived(let recipient):
            for topic in watched {
                guard let index = topics[topic]?.indices[recipient] else { continue }
                update(topic) { dispatch in
                    dispatch.queues[index].resumePostponed(at: now.uptime)
                    dispatch.pendingReviews.add(index)
                }
            }
        case .progressSaved(let topic, let succeeded):
            update(topic) { $0.saveFinished(succeeded: succeeded, at: now.uptime) }
        case .horizonMoved(let time):
            horizon = time
        case .stopRequested:
            isStopping = true
            reviewWorkers(of: Partition.shards, replica: replica, at: now)
            reviewFarewell(replica: replica, at: now)
        }
    }

    /// What to do about the events so far, in order.
    package mutating func takeActions(replica: borrowing Replica, at moment: Moment) -> [DispatchAction] {
        guard !touched.isEmpty || !outbox.isEmpty || channels.values.contains(where: { !$0.waiting.isEmpty }) else {
            return []
        }
        let now = DispatchTime(of: replica, at: moment, horizon: horizon)
        let due = touched.sorted()
        touched = []
        for topic in due { reviewHandover(of: topic, replica: replica, at: moment) }
        var actions = outbox.takeActions() + due.compactMap { review($0, replica: replica, at: now) }
        for channel in channels.keys.sorted() { actions += startSends(on: channel, replica: replica, at: now) }
        let interval = DispatchLimits.progressInterval(busyTopicCount: watched.count)
        for topic in due {
            if replica.isReady, let save = topics[topic]?.startSaving(every: interval, replica: replica, at: now) {
                let key = RecordKey(save.kind, topic, replica.name.description)
                actions.append(.saveProgress(key, value: save.progress.wireBytes))
            }
            if let dispatch = topics[topic], !dispatch.isFullyReviewed || dispatch.needsWatching { continue }
            watched.remove(topic)
            if !replica.holding(of: topic.shard).hasRecords, topics[topic]?.loading == .idle { topics[topic] = nil }
        }
        return actions
    }

    private mutating func update(_ topic: Scope, _ change: (inout TopicDispatch) -> Void) {
        guard let index = topics.index(forKey: topic) else { return }
        change(&topics.values[index])
        guard topics.values[index].touch() else { return }
        touched.insert(topic)
        watched.insert(topic)
    }

    private mutating func queue(_ turns: [UserShares.Turn], on channel: Int) {
        for turn in turns {
            update(turn.topic) { $0.window.addTurn(of: turn.recipient, on: channel) }
        }
    }

    private mutating func noticed(_ notice: Notice, replica: borrowing Replica, at now: DispatchTime) {
        switch notice {
        case .dispatchMessageArrived(let bytes, let peer):
            guard let message = try? HandoverMessage(wireBytes: bytes) else { return }
            receive(message, from: peer, replica: replica, at: now)
        case .recordsCommitted(let batch):
            if batch.isRepair || !batch.damaged.isEmpty { noteDamage(in: batch, at: now) }
            for stored in batch.records where topics[stored.record.key.scope] != nil {
                let key = stored.record.key
                if kinds.contains(key.kind) {
                    let traits = traits(stored.record)
                    update(key.scope) { $0.messageCommitted(stored, traits: traits, at: now) }
                } else if key.kind.isProgress, stored.isWinner,
                    stored.record.dot.origin != replica.ownOrigin(in: batch.partition)
                        || key.name != replica.name.description
                {
                    merge(stored.record, own: replica.name, at: now)
                }
            }
        case .recordRewritten(let original, let twin):
            if kinds.contains(original.key.kind) { update(original.key.scope) { $0.remember(original, of: twin) } }
        case .rolesChanged(let partitions):
            reviewWorkers(of: partitions, replica: replica, at: now)
        case .becameReady:
            reviewWorkers(of: Partition.shards, replica: replica, at: now)
        case .rosterChanged, .livenessChanged, .storeFailed, .storeRecovered, .handoverCompleted:
            break
        }
    }

    private mutating func noteDamage(in batch: CommittedBatch, at now: DispatchTime) {
        for topic in topics.keys where topic.shard == batch.partition {
            let damaged = batch.damaged.filter { record in
                record.label.map { $0.scope == topic && kinds.contains($0.kind) } ?? true
            }
            if !damaged.isEmpty { update(topic) { $0.damagedMessagesArrived(damaged.map(\.dot)) } }
            guard batch.isRepair, topics[topic]?.damage != nil else { continue }
            update(topic) { $0.reviewDamage(repaired: batch.records.map(\.record.dot), at: now.uptime) }
        }
    }

    private mutating func receive(
        _ message: HandoverMessage, from peer: NodeName, replica: borrowing Replica, at now: DispatchTime
    ) {
        if message.isFarewell { outbox.confirmFarewell(of: peer) }
        if message.confirmsFarewell { farewell?.confirmed(by: peer) }
        for record in message.closingRecords {
            update(record.topic) { dispatch in
                dispatch.merge(record.progress, from: peer, at: now)
                dispatch.takeover?.answerArrived(from: peer, naming: record.workers)
            }
        }
        for topic in message.claims {
            guard topics[topic] == nil else {
                update(topic) { $0.claimants.insert(peer) }
                continue
            }
            let workers = replica.workers(for: topic)
            if workers.first == replica.name { rolesChangedAt[topic.shard] = now.uptime }
            let progress = Progress(savedAt: now.time, groups: Self.recordedGroups(of: topic, replica: replica))
            outbox.send(.init(topic: topic, workers: workers, progress: progress), to: peer)
        }
    }

    /// Once the last send is saved, sends a topic's closing record to each peer that lacks some of its progress.
    private mutating func reviewFarewell(replica: borrowing Replica, at now: DispatchTime) {
        farewell?.review(replica: replica, at: now.uptime)
        guard farewell == nil, isDrained else { return }
        var told: Set<NodeName> = []
        for topic in topics.keys.sorted() {
            let saved = replica.progressRecords(of: topic).map(\.dot)
            let peers = replica.holders(of: topic.shard, lacking: Heads(saved)).filter { replica.answersHandovers($0) }
            guard !peers.isEmpty, let progress = topics[topic]?.progress(at: now) else { continue }
            for peer in peers {
                outbox.send(.init(topic: topic, workers: replica.workers(for: topic), progress: progress), to: peer)
            }
            told.formUnion(peers)
        }
        for peer in told.sorted() { outbox.sayFarewell(to: peer) }
        farewell = Farewell(to: told, at: now.uptime)
    }

    /// Asks for the closing records that a new owner lacks, or answers the claims to a topic that is not this node's.
    private mutating func reviewHandover(of topic: Scope, replica: borrowing Replica, at moment: Moment) {
        guard let position = topics.index(forKey: topic) else { return }
        for peer in topics.values[position].reviewTakeover(replica: replica, at: moment) {
            outbox.claim(topic, from: peer)
        }
        guard !topics.values[position].claimants.isEmpty, !topics.values[position].isOwner else { return }
        let progress = topics.values[position].progress(at: DispatchTime(of: replica, at: moment, horizon: horizon))
        for peer in topics.values[position].claimants.sorted() {
            outbox.send(.init(topic: topic, workers: replica.workers(for: topic), progress: progress), to: peer)
        }
        topics.values[position].claimants = []
    }

    /// What this node's copy of the progress records says has been pushed.
    private static func recordedGroups(of topic: Scope, replica: borrowing Replica) -> [Progress.Group] {
        replica.progressRecords(of: topic)
            .flatMap { (try? Progress(wireBytes: $0.value))?.groups ?? [] }
            .map { Progress.Group(coverage: $0.coverage, busyUntil: 0, recipients: $0.recipients) }
    }

    private mutating func merge(_ record: Record, own: NodeName, at now: DispatchTime) {
        guard let node = NodeName(record.key.name), let progress = try? Progress(wireBytes: record.value) else {
            return
        }
        let tellsOfPeer = node != own && record.key.kind == .pushProgress
        update(record.key.scope) { $0.merge(progress, from: tellsOfPeer ? node : nil, at: now) }
    }

    private mutating func setAudience(
        _ recipients: [Recipient], of topic: Scope, replica: borrowing Replica, at now: DispatchTime
    ) {
        // A topic with a read under way stays until the answer, which would otherwise be taken for a later read's.
        let loading = topics[topic]?.loading ?? .idle
        if recipients.isEmpty, loading == .idle {
            topics[topic] = nil
            watched.remove(topic)
            return
        }
        let isNew = topics[topic] == nil
        if isNew { topics[topic] = TopicDispatch(topic: topic) }
        update(topic) { $0.setAudience(recipients) }
        reviewWorkers(of: topic, replica: replica, at: now)

        // A takeover that had begun with the last change of roles would be over by now. Beginning one would make an idle
        // topic's next page wait for every peer, even one that hangs.
        if isNew, let changedAt = rolesChangedAt[topic.shard], now.uptime - changedAt >= DispatchLimits.standbyPatience
        {
            topics[topic]?.takeover = nil
        }
    }

    private mutating func reviewWorkers(of partitions: [Partition], replica: borrowing Replica, at now: DispatchTime) {
        var isChanged = [Bool](repeating: false, count: Partition.all.count)
        for partition in partitions {
            isChanged[partition.index] = true
            rolesChangedAt[partition] = now.uptime
        }
        for topic in topics.keys where isChanged[topic.shard.index] {
            reviewWorkers(of: topic, replica: replica, at: now)
        }
    }

    private mutating func reviewWorkers(of topic: Scope, replica: borrowing Replica, at now: DispatchTime) {
        let own = replica.name
        let isWorker = !isStopping && replica.isReady && replica.holding(of: topic.shard).isCurrent
        let workers = replica.workers(for: topic).filter { $0 != own || isWorker }
        update(topic) { $0.setWorkers(workers, own: own, at: now.uptime) }
        // Records that came before the audience, and this node's own from an earlier process, count from here.
        for record in replica.progressRecords(of: topic) { merge(record, own: own, at: now) }
    }

    private mutating func finishLoading<Result>(
        _ topic: Scope, _ result: Result?, at now: DispatchTime, _ use: (inout TopicDispatch, Result) -> Void
    ) {
        update(topic) { dispatch in
            if let result {
                use(&dispatch, result)
            } else {
                dispatch.loadsAt = now.uptime + DispatchLimits.storeRetryDelay
            }
            dispatch.loading = .idle
            dispatch.pendingReviews.addEveryone()
        }
    }

    /// Queues a topic for a turn if it has something to send, and returns the read that it needs.
    private mutating func review(_ topic: Scope, replica: borrowing Replica, at now: DispatchTime) -> DispatchAction? {
        guard let position = topics.index(forKey: topic) else { return nil }
        topics.values[position].reviewRecipients(replica: replica, at: now)
        for channel in topics.values[position].window.queueOnChannels(at: now.uptime) {
            channels[channel, default: Channel()].waiting.append(topic)
        }
        return topics.values[position].startLoading(kinds: kinds, at: now)
    }

    private mutating func startSends(on number: Int, replica: borrowing Replica, at now: DispatchTime)
        -> [DispatchAction]
    {
        guard var channel = channels.removeValue(forKey: number) else { return [] }
        defer { channels[number] = channel }
        var actions: [DispatchAction] = []
        while channel.shares.inFlightCount < DispatchLimits.sendsInFlight, let topic = channel.waiting.popFirst() {
            guard let position = topics.index(forKey: topic) else { continue }
            let arriving = replica.arrivingProgressRecords(of: topic)
            if !arriving.isEmpty { topics.values[position].mergeEarly(arriving) }
            let delivery = topics.values[position].startSending(on: number, shares: &channel.shares, at: now.uptime)
            guard let delivery else { continue }
            actions.append(.send(delivery))
            channel.waiting.append(topic)
        }
        if channel.waiting.isEmpty { channel.waiting = [] }
        return actions
    }
}
