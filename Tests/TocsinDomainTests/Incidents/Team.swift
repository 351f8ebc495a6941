import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// A lone node on which ann owns the topic `ops`, and the other people read it.
@CoreActor
struct Team {
    static let everyTenSeconds = PagingRule(priority: 5, repeatSeconds: 10)

    let node: LoneNode
    let ann: Caller
    private var members: [String: Caller] = [:]

    /// - Parameters:
    ///   - paging: Nil leaves the topic's default.
    ///   - steps: The names of each escalation step's people, by its seconds. They apply from priority 4.
    init(
        _ names: String..., withoutDevice: [String] = [], paging: PagingRule? = everyTenSeconds,
        steps: KeyValuePairs<Int, [String]> = [:], retentionSeconds: Int = 90 * 86400
    ) async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
        _ = try await node.topics.create(TopicChanges(name: "ops"), for: ann, copies: CopyCount())
        for name in names + withoutDevice {
            members[name] = try await node.user(name, hasDevice: !withoutDevice.contains(name))
            _ = try await node.members.grant(.reader, to: name, in: "ops", by: ann, copies: CopyCount())
        }
        var settings = TopicChanges()
        settings.retentionSeconds = retentionSeconds
        if let paging { settings.paging = paging }
        if !steps.isEmpty {
            settings.escalation = EscalationRule(steps: steps.map { .init(afterSeconds: $0.key, users: $0.value) })
        }
        _ = try await node.topics.update("ops", with: settings, by: ann, copies: CopyCount())
        await advance(1)
    }

    subscript(name: String) -> Caller { members[name] ?? ann }

    var now: UnixMilliseconds { node.clock.now.wallTime }

    var topicID: TopicID {
        get async throws { try await node.topics.find("ops", for: ann, toDo: .read).id }
    }

    func time(in seconds: Int) -> Timestamp { Timestamp(milliseconds: now + Int64(seconds) * 1000) }

    func advance(_ seconds: Int) async { await node.advance(seconds: seconds, step: .seconds(1)) }

    /// Passes a long time in one step, but for its last few seconds.
    func jump(_ seconds: Int) async {
        await node.advance(seconds: seconds - 4, step: .seconds(seconds))
        await node.advance(seconds: 4)
    }

    // MARK: Senders

    @discardableResult
    func publish(_ draft: MessageDraft, group: AlertGroup? = nil, repeatKey: RepeatKey? = nil) async throws -> Message {
        try JSON.decode(Message.self, from: try await publication(draft, group: group, repeatKey: repeatKey).json)
    }

    func publication(_ draft: MessageDraft, group: AlertGroup? = nil, repeatKey: RepeatKey? = nil) async throws
        -> Publication
    {
        let publication = try await node.publisher.publish(
            draft, group: group, to: "ops", createsTopic: false, from: ann, repeatKey: repeatKey, copies: CopyCount())
        await node.clock.advance(by: ReplicaLimits.tickInterval)
        return publication
    }

    /// Returns the id of the incident.
    @discardableResult
    func fire(_ key: String, priority: Int = 5, tags: [String] = []) async throws -> String {
        try #require(await publish(.firing(key, priority: priority, tags: tags)).incidentId)
    }

    /// Publishes a monitor's notice about one group. An alert has priority 5 unless its name begins with `warning`.
    @discardableResult
    func notify(firing: [String] = [], resolved: [String] = [], unlisted: Int = 0, startedAt: UnixMilliseconds = 1)
        async throws -> Message
    {
        func alert(_ name: String) -> GroupAlert {
            GroupAlert(
                named: name, startedAt: ManualClock.start + startedAt, priority: name.hasPrefix("warning") ? 3 : 5)
        }
        var group = AlertGroup()
        group.firing = firing.map(alert)
        group.resolved = resolved.map(alert)
        group.unlistedCount = unlisted
        let draft = MessageDraft(
            title: firing.isEmpty ? "\(resolved.joined(separator: " ")) up" : "\(firing.joined(separator: " ")) down",
            priority: group.firing.map(\.priority).max() ?? 3, key: "group", state: firing.isEmpty ? .resolved : .firing
        )
        return try await publish(draft, group: group, repeatKey: .recent("\(firing) \(resolved) \(startedAt)"))
    }

    // MARK: People

    @discardableResult
    func answer(_ id: String?, _ verb: IncidentVerb, as name: String = "ann", seeing messageID: String? = nil)
        async throws -> Incident
    {
        try await node.incidents.answer(
            try #require(id), with: verb, seenMessageID: messageID, by: self[name], copies: CopyCount())
    }

    func incident(_ id: String?) async throws -> Incident {
        try await node.incidents.incident(try #require(id), for: ann)
    }

    func incidents(_ states: Set<Incident.State> = Set(Incident.State.allCases)) async throws -> [Incident] {
        try await node.incidents.page(in: nil, states: states, for: ann, page: nil, limit: 1000).items
    }

    /// Each line has its event, its person and its text.
    func timeline(_ id: String?) async throws -> [String] {
        try #require(await incident(id).timeline).map { entry in
            [entry.event, entry.by.map { "by \($0.name)" }, entry.text].compactMap(\.self).joined(separator: " ")
        }
    }

    /// The titles of what a person has been pushed.
    func pushes(to name: String = "ann") -> [String] { node.alerts(to: name).map(\.message.title) }

    /// The same for what they are pushed in the coming seconds.
    func pushes(to name: String = "ann", within seconds: Int) async -> [String] {
        let count = pushes(to: name).count
        await advance(seconds)
        return Array(pushes(to: name).dropFirst(count))
    }

    func trail(of messageID: String, to name: String) async throws -> DeliveryTrail {
        let trails = try await node.trails.trails(of: messageID, in: "ops", for: ann)
        return try #require(trails.first { $0.userId == self[name].user.description })
    }

    func unsubscribe(_ names: String...) async throws {
        let topic = try await topicID.description
        for name in names {
            _ = try await node.members.setSubscribed(false, to: topic, for: self[name], copies: CopyCount())
        }
    }

    /// The person reads the topic's history, and so lets it pass their quiet hours.
    func open(as name: String) async throws { _ = try await node.messages(in: topicID.description, for: self[name]) }

    /// The clock starts at 08:00.
    func setQuietHours(of name: String, until end: String) async throws {
        let hours = QuietHours(start: "00:00", end: end, timeZone: "UTC")
        try await node.quietTimes.set(hours, for: AccountAccess(self[name]), copies: CopyCount())
    }

    func addDevice(_ token: String, of name: String, platform: Platform = .apns) async throws {
        _ = try await node.devices.register(
            platform, token: token, options: DeviceOptions(), knownID: nil, for: self[name], copies: CopyCount())
    }
}

extension MessageDraft {
    static func firing(_ key: String, priority: Int = 5, tags: [String] = []) -> MessageDraft {
        MessageDraft(title: "\(key) down", priority: priority, tags: tags, key: key, state: .firing)
    }

    static func resolved(_ key: String) -> MessageDraft { MessageDraft(title: "\(key) up", key: key, state: .resolved) }
}

/// The status of the problem that an operation throws, or nil if it succeeds.
@CoreActor
func refusalStatus(of operation: @CoreActor () async throws -> Void) async throws -> Int? {
    do {
        try await operation()
        return nil
    } catch let problem as Problem {
        return problem.status
    }
}
