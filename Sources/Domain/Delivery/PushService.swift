import TocsinAccounts
import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Tells the dispatcher who is to be pushed each topic, and hands its deliveries to the courier.
@CoreActor
package final class PushService {
    /// Working out audiences pauses after this long, and for as long, so that it cannot stall the loop.
    static let refreshBudget = Duration.milliseconds(5)
    /// One large audience can overrun the budget. The pause then grows by this many times the excess, up to a limit,
    /// so that a run of registrations is taken in together.
    static let overrunPenalty = 8
    static let longestRefreshPause = Duration.seconds(2)

    private let records: Records
    private let devices: Devices
    private let held: HeldTopics
    private let audiences: Audiences
    private let courier: Courier
    private let runner: IncidentRunner
    private let failingPushes: FailingPushes
    /// One for each platform that has a provider. Devices of the others are left out.
    private let channels: [Platform: Int]
    private var recipients: [RecipientID: (user: UserID, device: String)] = [:]
    private let unwrittenSends = AsyncSemaphore(capacity: DispatchLimits.sendsInFlight, waitingLimit: 100_000)
    private var driver: DispatchDriver?
    private var isRefreshing = false

    package init(
        records: Records, devices: Devices, held: HeldTopics, audiences: Audiences, courier: Courier,
        runner: IncidentRunner, failingPushes: FailingPushes
    ) {
        self.failingPushes = failingPushes
        self.runner = runner
        self.records = records
        self.devices = devices
        self.held = held
        self.audiences = audiences
        self.courier = courier
        channels = Dictionary(uniqueKeysWithValues: zip(Platform.allCases.filter(courier.platforms.contains), 0...))
    }

    /// How many pairs of a topic and a device this node still has to push.
    package var backlog: Int { driver?.backlog ?? 0 }

    package func start() {
        let dispatcher = Dispatcher(kinds: [Kinds.message.code, Kinds.page.code]) { record in
            let entry = StoredMessage(record)
            return MessageTraits(
                orderingKey: entry.key, isUrgent: entry.isPage || entry.priority >= Ladder.urgentPriority)
        }
        let driver = records.startDispatching(with: dispatcher, send: send)
        self.driver = driver
        records.observe(Kinds.receipt) { commit in
            let device = Registration.fingerprint(of: commit.name, user: commit.owner)
            driver.handle(.receiptArrived(from: RecipientID(rawValue: device)))
        }
        runner.unwrittenPages.add(pushAtOnce)
        // Once a tick is enough, since a device is owed its messages however late the dispatcher hears of it.
        _ = records.every(ReplicaLimits.tickInterval) { [self] in
            guard audiences.hasChanges, !isRefreshing else { return }
            isRefreshing = true
            CoreActor.spawn { await self.refreshAudiences() }
        }
    }

    /// Finishes the sends in flight and records them at the other replicas, so that the next owner repeats none.
    package func stop(grace: Duration) async { await driver?.stop(grace: grace) }

    private func refreshAudiences() async {
        var deadline = records.uptime + Self.refreshBudget
        while audiences.hasChanges {
            if let topic = audiences.takeChangedTopic() { refreshAudience(of: topic) }
            let overrun = records.uptime - deadline
            guard overrun >= .zero else { continue }
            await records.sleep(for: min(Self.refreshBudget + overrun * Self.overrunPenalty, Self.longestRefreshPause))
            deadline = records.uptime + Self.refreshBudget
        }
        isRefreshing = false
    }

    private func refreshAudience(of topic: TopicID) {
        let audience = (held[topic].map(audiences.audience) ?? []).compactMap { device -> Recipient? in
            guard let channel = channels[device.platform] else { return nil }
            let id = RecipientID(rawValue: device.fingerprint)
            recipients[id] = (device.user, device.id)
            let user = Registration.fingerprint(of: "", user: device.user)
            return Recipient(id: id, since: device.since, channel: channel, user: user)
        }
        driver?.handle(.audienceChanged(topic: topic.scope, audience))
    }

    private func send(_ delivery: Delivery) async -> SendOutcome {
        // Looked up afresh, so that a sign-out or a revocation stops pushes at once. The next audience takes the
        // delivery away.
        guard let (user, id) = recipients[delivery.recipient], let device = devices.enabled(id, of: user),
            let topic = audiences.heldTopic(TopicID(delivery.topic), for: user)
        else { return .deferred(retryAfter: nil) }
        let entry = StoredMessage(delivery.message)
        let outcome = await courier.deliver(
            entry, to: device, in: topic, attempt: delivery.attempt, mayWait: delivery.mayWait,
            isInherited: delivery.isInherited)
        switch outcome {
        case .deferred, .unreachable: failingPushes.note(entry, failedTimes: delivery.attempt)
        case .delivered, .abandoned, .postponed: break
        }
        return outcome
    }

    /// Pushes a page that is not in the log. Each device gets one try, and the next repeat makes up for a failure.
    private func pushAtOnce(_ page: StoredMessage) {
        let audience = held[page.topic].map(audiences.audience) ?? []
        for device in audience where channels[device.platform] != nil {
            guard let topic = audiences.heldTopic(page.topic, for: device.user) else { continue }
            CoreActor.spawn { [courier, unwrittenSends] in
                try? await unwrittenSends.run {
                    _ = await courier.deliver(page, to: device, in: topic, attempt: 1, mayWait: true)
                }
            }
        }
    }
}
