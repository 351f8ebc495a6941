import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// The senders and the people of one run. It enters all that they ask for in the ledger.
///
/// Ann and Bob each own a topic that pages. Dan owns one whose pages are lost, because he never answers or has
/// unsubscribed. Cat and Dan are members who come and go.
@CoreActor
final class Workload {
    static let users = ["ann", "bob", "cat", "dan"]

    let world: World
    private(set) var readers: [FeedReader] = []
    private(set) var callers: [String: Caller] = [:]
    var noticeCount = 0
    /// The chance, in percent, that something is asked for in one turn.
    private let pace: Int

    init(_ world: World) async throws {
        self.world = world
        pace = world.pick([8, 16, 30]) ?? 16
        for user in Self.users {
            let caller = try await world.cluster.user(user)
            callers[user] = caller
            world.ledger.devices[user] = toggleThatIsOn()
            readers.append(FeedReader(user: user, caller: caller, world: world))
        }
        try await makeTopic("ops", of: "ann", keys: ["db", "web"])
        try await makeTopic("net", of: "bob", keys: ["dns"])
        try await makeTopicOfLostPages()
        await world.cluster.advance(seconds: 1)
    }

    /// Is due before each turn of the clock.
    func act() {
        if world.chance(12) { world.pick(readers)?.poll(waits: world.chance(30)) }
        guard world.chance(pace), let key = world.pick(world.ledger.topics.flatMap(\.keys)),
            let topic = world.ledger.topics.first(where: { $0.keys.contains { $0 === key } })
        else { return }
        switch world.number(in: 0...99) {
        case 0..<26: publish(priority: world.pick([3, 4, 4, 4, 4, 5, 5]), to: key, in: topic)
        case 26..<38: publish(priority: nil, to: key, in: topic)
        case 38..<48: sendAgain(to: key, in: topic)
        case 48..<64: answer(.acknowledgement, key, in: topic)
        case 64..<71: answer(.snooze(world.span(seconds: 5...20)), key, in: topic)
        case 71..<75: answer(.resolution, key, in: topic)
        case 75..<79: silence(key, in: topic)
        case 79..<82: endSilence(in: topic)
        case 82..<90: changeMembership(of: topic)
        case 90..<93: changeDevice()
        case 93..<96: publishLostPage()
        default: readHistory(of: topic)
        }
    }

    func caller(_ user: String) -> Caller {
        guard let caller = callers[user] else { preconditionFailure("There is no user \(user).") }
        return caller
    }

    // MARK: Setting up

    private func makeTopic(_ name: String, of owner: String, keys: [String]) async throws {
        let domain = world.cluster[0]
        let manager = caller(owner)
        let id = try await domain.topics.create(TopicChanges(name: name), for: manager, copies: CopyCount()).id
        let topic = TopicRecord(id: id.description, owner: owner, keys: keys)
        world.ledger.topics.append(topic)
        var steps: [EscalationRule.Step] = []
        for user in ["cat", "dan"] where world.chance(60) {
            _ = try await domain.members.grant(.reader, to: user, in: name, by: manager, copies: CopyCount())
            topic.memberships[user] = toggleThatIsOn()
            guard world.chance(50) else { continue }
            let seconds = steps.last.map { $0.afterSeconds + 6 } ?? world.pick([0, 7]) ?? 0
            steps.append(EscalationRule.Step(afterSeconds: seconds, users: [user]))
            topic.stepDelays[user] = .seconds(seconds)
        }
        var rule = PagingRule(
            priority: TopicRecord.pagingPriority, repeatSeconds: Int(TopicRecord.repeatInterval / .seconds(1)))
        if world.chance(30) { rule.ackTimeoutSeconds = world.number(in: 8...25) }
        topic.acknowledgementTimeout = rule.ackTimeoutSeconds.map { .seconds($0) }
        var changes = TopicChanges()
        changes.paging = rule
        if !steps.isEmpty { changes.escalation = EscalationRule(steps: steps) }
        _ = try await domain.topics.update(name, with: changes, by: manager, copies: CopyCount())
    }

    private func makeTopicOfLostPages() async throws {
        let domain = world.cluster[0]
        var settings = TopicChanges(name: "attic")
        let isUnsubscribed = world.chance(50)
        settings.paging = PagingRule(priority: 4, repeatSeconds: 10, repeatForSeconds: isUnsubscribed ? 3600 : 10)
        _ = try await domain.topics.create(settings, for: caller("dan"), copies: CopyCount())
        guard isUnsubscribed else { return }
        _ = try await domain.members.setSubscribed(false, to: "attic", for: caller("dan"), copies: CopyCount())
    }

    private func toggleThatIsOn() -> Toggle {
        let request = Request(startedAt: world.now, machine: 0)
        request.endedAt = world.now
        request.hasSucceeded = true
        let toggle = Toggle()
        toggle.changes.append((true, request))
        return toggle
    }

    // MARK: Sharing and devices

    private func changeMembership(of topic: TopicRecord) {
        guard let user = world.pick(["cat", "dan"]) else { return }
        let toggle = topic.memberships[user] ?? Toggle()
        topic.memberships[user] = toggle
        let isOn = !(toggle.changes.last?.isOn ?? false)
        let manager = caller(topic.owner)
        let request = world.request(isOn ? "share" : "unshare", "\(topic.owner)'s topic, \(user)") { domain, _ in
            if isOn {
                _ = try await domain.members.grant(.reader, to: user, in: topic.id, by: manager, copies: CopyCount())
            } else {
                try await domain.members.revoke(user, from: topic.id, by: manager, copies: CopyCount())
            }
        }
        if let request { toggle.changes.append((isOn, request)) }
    }

    /// Dan keeps his device, since he is owed reports.
    private func changeDevice() {
        guard let user = world.pick(["ann", "bob", "cat"]), let toggle = world.ledger.devices[user] else { return }
        let isOn = !(toggle.changes.last?.isOn ?? false)
        let caller = caller(user)
        let request = world.request(isOn ? "register" : "sign out", "\(user)'s device") { domain, _ in
            if isOn {
                _ = try await domain.devices.register(
                    .apns, token: user, options: DeviceOptions(), knownID: nil, for: caller, copies: CopyCount())
            } else {
                try await domain.devices.signOut(token: user, of: AccountAccess(caller), copies: CopyCount())
            }
        }
        if let request { toggle.changes.append((isOn, request)) }
    }

    /// Anybody tries, member or not.
    private func readHistory(of topic: TopicRecord) {
        guard let user = world.pick(Self.users) else { return }
        let caller = caller(user)
        world.request("history", "of \(topic.owner)'s topic by \(user)") { [world] domain, request in
            _ = try await domain.history.page(of: topic.id, for: caller, filter: HistoryFilter(), page: nil, limit: 5)
            world.ledger.sightings.append(Sighting(request: request, user: user, topicID: topic.id, what: "history"))
        }
    }
}
