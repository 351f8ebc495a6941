import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Runs a `Dispatcher` for real: feeds it this node's records and audiences, and carries out its actions.
@CoreActor
package final class PushService {
    /// Working out audiences pauses after this long, and for as long, so that it cannot stall the loop.
    static let refreshBudget = Duration.milliseconds(5)
    /// One large audience can overrun the budget. The pause then grows by this many times the excess, up to a limit,
    /// so that a run of registrations is taken in together.
    static let overrunPenalty = 8
    static let longestRefreshPause = Duration.seconds(2)
    /// Writes of one progress record while a standby lags. Their waits together outlast `DispatchLimits.savePatience`.
    static let saveAttemptLimit = 3

    package let courier: Courier
    private let node: ClusterNode
    private let messaging: Messaging
    /// One for each platform that has a provider.
    private let channels: [Platform: Int]
    private let timer = LoopTimer(loop: CoreActor.loop)
    private let refreshTimer = LoopTimer(loop: CoreActor.loop)
    private var dispatcher = Dispatcher(kinds: [.message, .pageRepeat]) { record in
        let message = StoredMessage(record)
        return MessageTraits(
            orderingKey: message.key, isUrgent: message.isRepeat || message.priority >= Ladder.urgentPriority)
    }
    private var devices: [RecipientID: (user: UserID, id: String)] = [:]
    private var isTurnScheduled = false
    private var isRefreshPaused = false

    /// Devices of a platform that has no provider are left out.
    package init(node: ClusterNode, messaging: Messaging, courier: Courier) {
        self.node = node
        self.messaging = messaging
        self.courier = courier
        channels = Dictionary(
            uniqueKeysWithValues: zip(Platform.allCases.filter { courier.providers[$0] != nil }, 0...))
        messaging.devices.admit = { platform, token, options throws(Problem) in
            try await courier.providers[platform]?.admit(token: token, options: options) ?? options
        }
        let waker = ReadMarkWaker(node: node, messaging: messaging, courier: courier)
        messaging.marks.onRead = { waker.markedRead(by: $0) }
        node.observe { self.noticed($0) }
        timer.start(after: .zero, repeating: ReplicaLimits.tickInterval) {
            if !self.isRefreshPaused { self.refreshAudiences() }
            self.handle(.ticked)
            messaging.timers.tick()
            Task { await messaging.trails.flush() }
        }
    }

    package var backlog: Int { dispatcher.backlog }

    /// Finishes the sends in flight and records them at the other replicas, so that the next owner repeats none.
    package func stop(grace: Duration) async {
        handle(.stopRequested)
        let deadline = SystemClock.monotonic + grace
        while !dispatcher.isQuiet, SystemClock.monotonic < deadline {
            await CoreActor.loop.sleep(for: .milliseconds(10))
        }
        timer.close()
        refreshTimer.close()
        await messaging.trails.flush()
    }

    /// Once a tick is enough, since a device is owed its messages however late the dispatcher hears of it.
    private func refreshAudiences() {
        isRefreshPaused = false
        let deadline = SystemClock.monotonic + Self.refreshBudget
        while messaging.audiences.hasChanges {
            if let topic = messaging.audiences.takeChangedTopic() { refreshAudience(of: topic) }
            let overrun = SystemClock.monotonic - deadline
            guard overrun < .zero else {
                isRefreshPaused = true
                let pause = min(Self.refreshBudget + overrun * Self.overrunPenalty, Self.longestRefreshPause)
                return refreshTimer.start(after: pause) { self.refreshAudiences() }
            }
        }
    }

    private func refreshAudience(of topic: TopicID) {
        let audience = messaging.audiences.heldTopic(topic).map(messaging.audiences.audience) ?? []
        let recipients = audience.compactMap { device -> Recipient? in
            guard let channel = channels[device.platform] else { return nil }
            let id = RecipientID(rawValue: device.fingerprint)
            devices[id] = (device.user, device.id)
            return Recipient(id: id, since: device.since, channel: channel)
        }
        handle(.audienceChanged(topic: topic.scope, recipients))
    }

    private func noticed(_ notice: Notice) {
        handle(.noticed(notice))
        guard case .recordsCommitted(let batch) = notice else { return }
        for device in batch.records.compactMap({ Presence.device(ofReceipt: $0.record) }) {
            handle(.receiptArrived(from: RecipientID(rawValue: device)))
        }
    }

    private func handle(_ event: DispatchEvent) {
        dispatcher.handle(event, replica: node.replica, at: node.now)
        guard !isTurnScheduled else { return }
        isTurnScheduled = true
        CoreActor.loop.atEndOfTurn {
            self.isTurnScheduled = false
            for action in self.dispatcher.takeActions(replica: self.node.replica, at: self.node.now) {
                CoreActor.spawn { self.handle(await self.carryOut(action)) }
            }
        }
    }

    private func carryOut(_ action: DispatchAction) async -> DispatchEvent {
        switch action {
        case .loadLastEntries(let topic):
            return .lastEntriesLoaded(topic: topic, try? await node.lastEntries(of: topic))
        case .loadPage(let query):
            return .pageLoaded(topic: query.scope, try? await ChangesCall(query).run(on: node))
        case .send(let delivery):
            return .sendFinished(delivery, await send(delivery))
        case .saveProgress(let key, let value):
            return .progressSaved(topic: key.scope, succeeded: await save(value, as: key))
        }
    }

    /// The dispatcher sends more once this returns, so it waits for every node that could take over to have the record.
    private func save(_ progress: [UInt8], as key: RecordKey) async -> Bool {
        var workerCount: Int { max(1, node.replica.workers(for: key.scope).count) }
        for _ in 0..<Self.saveAttemptLimit {
            let write = WriteCall(
                [Draft(key: key, stamp: node.nextStamp(), value: progress)], to: key.scope.shard,
                assurance: Assurance(copies: workerCount, awaitsAllReplicas: true))
            let start = SystemClock.monotonic
            guard let receipt = try? await node.call(write) else { return false }
            // A write does not wait for a standby to which this node has no link, and neither would the next.
            let hasWaited = SystemClock.monotonic - start >= ReplicaLimits.spreadWait
            guard receipt.copies < workerCount, hasWaited else { break }
        }
        return true
    }

    private func send(_ delivery: Delivery) async -> SendOutcome {
        // Looked up afresh, so that a sign-out or a revocation stops pushes at once.
        // The next audience takes the delivery away.
        guard let (user, id) = devices[delivery.recipient], let device = messaging.devices.enabled(id, of: user),
            let topic = messaging.audiences.heldTopic(TopicID(delivery.topic), for: user)
        else { return .deferred(retryAfter: nil) }
        return await courier.deliver(delivery, to: device, in: topic)
    }
}
