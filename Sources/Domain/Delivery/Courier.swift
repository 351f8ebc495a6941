import TocsinAccounts
import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinLog
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics
import TocsinUnicode

/// Takes one delivery up the ladder, asks the device's provider when that is due, and keeps the trail.
@CoreActor
package final class Courier {
    /// A repeat that is older than this and than its interval has been overtaken by the next.
    static let repeatPatience = Duration.seconds(30)
    /// Every attempt up to this number goes into the trail, and after that only every `sampledAttemptInterval`th.
    static let recordedAttemptLimit = 10
    static let sampledAttemptInterval = 60
    static let answerByteLimit = 400

    /// Is told of each attempt, and how long it took.
    package typealias AttemptObserver = @CoreActor (Platform, ProviderAnswer, Duration) -> Void

    let providers: [Platform: any PushProvider]
    let records: Records
    let devices: Devices
    private let timers: Timers
    private let presence: Presence
    private let quietTimes: QuietTimes
    private let unreadCounts: UnreadCounts
    private let trails: Trails
    private let onAttempt: AttemptObserver
    private let logger: Logger
    private var failureLog = RepeatFilter()
    /// The last message that was decoded, which a fan-out needs for each of its devices.
    private var decoded: (version: Version, topic: TopicID, message: Message, json: [UInt8])?

    package init(
        records: Records, devices: Devices, timers: Timers, presence: Presence, quietTimes: QuietTimes,
        unreadCounts: UnreadCounts, trails: Trails, providers: [Platform: any PushProvider], logger: Logger,
        onAttempt: @escaping AttemptObserver
    ) {
        self.records = records
        self.devices = devices
        self.timers = timers
        self.presence = presence
        self.quietTimes = quietTimes
        self.unreadCounts = unreadCounts
        self.trails = trails
        self.providers = providers
        self.logger = logger
        self.onAttempt = onAttempt
    }

    /// The platforms that this node is set up for.
    var platforms: some Collection<Platform> { providers.keys }

    func deliver(_ delivery: Delivery, to device: Registration, in topic: TopicState) async -> SendOutcome {
        let entry = StoredMessage(delivery.message)
        var message = entry
        do {
            guard try timers.isFor(device.user, entry: entry, in: topic) else {
                if !entry.isRepeat { trails.note(.notPaged, of: message, to: device) }
                return .abandoned
            }
            if entry.isRepeat {
                guard let original = try await timers.original(of: entry), !isOvertaken(entry, original)
                else { return .abandoned }
                message = original
            }
        } catch {
            return .deferred(retryAfter: nil)
        }
        var state =
            entry.priority < Ladder.urgentPriority
            ? await presence.state(of: device, for: entry) : .init()
        state.isInQuietHours = quietTimes.isQuiet(for: device.user, at: records.time)
        let facts = Ladder.Message(
            priority: entry.priority, time: entry.stamp.time, isRepeat: entry.isRepeat, mayWait: delivery.mayWait
        )
        switch Ladder.step(for: facts, to: state, at: records.time) {
        case .skipForQuietHours:
            if !entry.isRepeat { trails.note(.quietHours, of: message, to: device) }
            return .abandoned
        case .skipForReceipt:
            trails.note(.received, of: message, to: device)
            return .abandoned
        case .wait(let duration):
            return .postponed(duration)
        case .wake:
            let answer = await wake(device)
            record(answer, of: .background, number: 1, to: device, about: message)
            if answer.verdict == .accepted { return .postponed(.zero) }
        case .alertAfterMissedWake:
            await presence.noteMissedWake(of: device)
        case .alert:
            break
        }
        let kind: DeliveryTrail.Attempt.Kind =
            entry.escalationStep != nil ? .escalation : entry.isRepeat ? .repeat : .alert
        return await alert(device, to: message, in: topic, kind: kind, attempt: delivery.attempt)
    }

    /// Sends a background push, and counts it against the device's budget.
    func wake(_ device: Registration) async -> ProviderAnswer {
        await presence.noteWake(of: device)
        return await send(Push(device: device, content: .background))
    }

    /// Makes one attempt, and disables the device if its provider says that it is gone.
    package func send(_ push: Push) async -> ProviderAnswer {
        let device = push.device
        guard let provider = providers[device.platform] else {
            return ProviderAnswer(.misconfigured, "This server is not set up for \(device.platform.rawValue) devices.")
        }
        let start = records.uptime
        let answer = await provider.send(push)
        onAttempt(device.platform, answer, records.uptime - start)
        if case .deviceGone(let since) = answer.verdict {
            if await devices.reject(
                device, reason: answer.text.cut(toByteCount: Self.answerByteLimit), since: since)
            {
                logger.info("Disabled a device", ["device": device.id, "reason": answer.text])
            }
        } else if answer.verdict != .accepted, failureLog.admits(device.platform.rawValue + answer.text) {
            logger.warning(
                "A push failed", ["platform": device.platform.rawValue, "device": device.id, "cause": answer.text])
        }
        return answer
    }

    private func alert(
        _ device: Registration, to stored: StoredMessage, in topic: TopicState, kind: DeliveryTrail.Attempt.Kind,
        attempt: Int
    ) async -> SendOutcome {
        guard let (message, json) = decode(stored) else { return .abandoned }
        var alert = Alert(
            topicID: message.topicId, topicName: topic.name, hidesContent: topic.hidesContent, message: message,
            json: json)
        alert.isRepeat = kind != .alert
        if device.platform != .webhook { alert.badge = await unreadCounts.count(for: device.user) }
        let answer = await send(Push(device: device, content: .alert(alert)))
        record(answer, of: kind, number: attempt, to: device, about: stored)
        switch answer.verdict {
        case .accepted: return .delivered
        case .deferred(let retryAfter): return .deferred(retryAfter: retryAfter)
        case .unreachable, .misconfigured: return .unreachable
        case .refused: return .abandoned
        case .deviceGone:
            // A device that has a new token by now is still owed the message.
            let current = devices.enabled(device.id, of: device.user)
            guard let current, current.token != device.token else { return .abandoned }
            return .deferred(retryAfter: nil)
        }
    }

    private func record(
        _ answer: ProviderAnswer, of kind: DeliveryTrail.Attempt.Kind, number: Int, to device: Registration,
        about message: StoredMessage
    ) {
        let status: DeliveryTrail.Status =
            switch answer.verdict {
            case .accepted: kind == .background ? .pending : .delivered
            case .refused, .deviceGone: .failed
            case .deferred, .unreachable, .misconfigured: .pending
            }
        guard
            status != .pending || number <= Self.recordedAttemptLimit
                || number.isMultiple(of: Self.sampledAttemptInterval)
        else { return }
        let attempt = DeliveryTrail.Attempt(
            at: Timestamp(milliseconds: records.time), node: records.nodeName.description, kind: kind, number: number,
            accepted: answer.verdict == .accepted, answer: answer.text.cut(toByteCount: Self.answerByteLimit))
        trails.note(status, attempt: attempt, of: message, to: device)
    }

    private func isOvertaken(_ repeated: StoredMessage, _ original: StoredMessage) -> Bool {
        guard repeated.escalationStep == nil else { return false }
        let interval = Duration.seconds(decode(original)?.message.repeatSeconds ?? 0)
        return records.time - repeated.stamp.time > max(interval, Self.repeatPatience).milliseconds
    }

    private func decode(_ stored: StoredMessage) -> (message: Message, json: [UInt8])? {
        if decoded?.version != stored.version || decoded?.topic != stored.topic {
            decoded = stored.message.map { (stored.version, stored.topic, $0, stored.json) }
        }
        return decoded.map { ($0.message, $0.json) }
    }
}
