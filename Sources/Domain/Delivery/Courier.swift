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
    private let desk: IncidentDesk
    private let storms: StormFolder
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
        records: Records, devices: Devices, desk: IncidentDesk, presence: Presence, quietTimes: QuietTimes,
        unreadCounts: UnreadCounts, trails: Trails, providers: [Platform: any PushProvider], logger: Logger,
        onAttempt: @escaping AttemptObserver
    ) {
        self.records = records
        self.devices = devices
        self.desk = desk
        storms = StormFolder(records: records, desk: desk)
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

    /// - Parameters:
    ///   - topic: As the device's user sees it.
    ///   - attempt: Counts this node's tries, from 1.
    ///   - mayWait: False when an urgent entry waits behind this one.
    ///   - isInherited: Another process had begun on it.
    func deliver(
        _ entry: StoredMessage, to device: Registration, in topic: TopicState, attempt: Int, mayWait: Bool,
        isInherited: Bool = false
    ) async -> SendOutcome {
        let order = entry.order
        var parcel = Parcel(
            entry: entry, order: order, device: device, topic: topic, attempt: attempt, mayWait: mayWait)
        if !entry.isPage { parcel.message = entry }
        if isInherited, attempt == 1, parcel.isFoldable { await storms.inherit(parcel) }
        if parcel.isFoldable, storms.isCarrier(entry, under: parcel.stormKey) { return await alert(parcel) }

        let isSubscribed = topic.subscription.wasOn(at: entry.stamp, now: records.time)
        let decision = order.decision(
            for: device.user, isSubscribed: isSubscribed, in: topic, isProgram: parcel.isForProgram)
        if case .hushed(let reason) = decision {
            if reason != .unsubscribed { note(.notPaged, of: parcel) }
            return .abandoned
        }
        do {
            let hush = try await hush(of: order)
            guard !entry.isPage || isStillWanted(entry, order: order, hush: hush) else { return .abandoned }
            parcel.isSoft = order.isGoodNews ? order.wasAnswered : [.acknowledged, .snoozed, .silenced].contains(hush)
            if entry.isPage { parcel.message = try await records.message(order.messageID, in: entry.topic) }
        } catch {
            // A page must not wait for a read that may never work. It has a title of its own.
            parcel.isSoft = false
        }
        return await climbLadder(with: parcel, isDuty: decision == .duty)
    }

    private func hush(of order: PushOrder) async throws(Problem) -> Hush? {
        guard let incident = order.incident, !order.isGoodNews else { return nil }
        return try await desk.hush(of: incident)
    }

    /// A page is dropped once its incident is answered, and a mere repeat also once the next has overtaken it.
    private func isStillWanted(_ page: StoredMessage, order: PushOrder, hush: Hush?) -> Bool {
        guard hush == nil else { return false }
        guard !order.callsAnew, let interval = order.intervalSeconds else { return true }
        return records.time - page.stamp.time <= max(interval * 1000, Self.repeatPatience.milliseconds)
    }

    private func climbLadder(with parcel: Parcel, isDuty: Bool) async -> SendOutcome {
        let entry = parcel.entry
        let device = parcel.device
        var state = entry.priority < Ladder.urgentPriority ? await presence.state(of: device, for: entry) : .init()
        state.isInQuietHours = !isDuty && quietTimes.isQuiet(for: device.user, at: records.time)
        let facts = Ladder.Message(
            priority: entry.priority, time: entry.stamp.time, isRepeat: entry.isPage || isDuty, mayWait: parcel.mayWait)
        switch Ladder.step(for: facts, to: state, at: records.time) {
        case .skipForQuietHours:
            note(.quietHours, of: parcel)
            return .abandoned
        case .skipForReceipt:
            note(.received, of: parcel)
            return .abandoned
        case .wait(let duration):
            return .postponed(duration)
        case .wake:
            let answer = await wake(device)
            record(answer, of: .background, number: 1, to: device, about: entry)
            if answer.verdict == .accepted { return .postponed(.zero) }
        case .alertAfterMissedWake:
            await presence.noteMissedWake(of: device)
        case .alert:
            break
        }
        return await alert(parcel)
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

    private func alert(_ parcel: Parcel) async -> SendOutcome {
        var alert = parcel.alert(of: parcel.message.flatMap(decode))
        let device = parcel.device
        if parcel.isFoldable {
            let verdict = await storms.judge(
                parcel.entry, order: parcel.order,
                title: alert.message.title.isEmpty ? alert.message.body : alert.message.title,
                hidesContent: alert.hidesContent, mayWait: parcel.mayWait, under: parcel.stormKey)
            switch verdict {
            case .push: break
            case .wait(let duration): return .postponed(duration)
            case .summarize(let summary): alert = parcel.alert(of: summary)
            case .fold:
                note(.notPaged, of: parcel)
                return .abandoned
            }
        }
        if !parcel.isForProgram { alert.badge = await unreadCounts.count(for: device.user) }
        let answer = await send(Push(device: device, content: .alert(alert)))
        if let message = parcel.message {
            record(answer, of: parcel.kind, number: parcel.attempt, to: device, about: message)
        }
        if alert.stormCount != nil, !answer.verdict.isFinal {
            storms.summaryFailed(carriedBy: parcel.entry, under: parcel.stormKey)
        }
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

    /// A page that is not sent leaves its message's trail as it is.
    private func note(_ status: DeliveryTrail.Status, of parcel: Parcel) {
        if !parcel.entry.isPage { trails.note(status, of: parcel.entry, to: parcel.device) }
    }

    private func decode(_ stored: StoredMessage) -> (message: Message, json: [UInt8])? {
        if decoded?.version != stored.version || decoded?.topic != stored.topic {
            decoded = stored.message.map { (stored.version, stored.topic, $0, stored.json) }
        }
        return decoded.map { ($0.message, $0.json) }
    }
}
