import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinMonitoring
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// A lone node with the team `ops`, of which ann is a manager, bob a publisher and cy a reader. Dee is in no team.
@CoreActor
struct Company {
    let node: LoneNode
    let ann: Caller
    let bob: Caller
    let cy: Caller
    let dee: Caller
    let ops: TeamAccess
    let judge: RuleJudge

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
        bob = try await node.user("bob")
        cy = try await node.user("cy")
        dee = try await node.user("dee")
        ops = try await node.team("ops", members: [ann: .manager, bob: .publisher, cy: .reader])
        judge = RuleJudge(on: node.domain)
    }

    /// The same company, once its node has been restarted.
    init(continuing earlier: Company) {
        node = earlier.node
        ann = earlier.ann
        bob = earlier.bob
        cy = earlier.cy
        dee = earlier.dee
        ops = earlier.ops
        judge = RuleJudge(on: node.domain)
    }

    var offboarding: Offboarding {
        Offboarding(
            users: node.users, tokens: node.tokens, topics: node.topics, sharing: node.sharing, rules: judge.rules,
            publisher: node.publisher)
    }

    /// Ann makes a topic.
    @discardableResult
    func make(_ name: String, for team: String? = "ops", step: [String]? = nil) async throws -> TopicState {
        var settings = TopicChanges(name: name)
        settings.team = team
        if let step { settings.escalation = EscalationRule(steps: [.init(afterSeconds: 0, users: step)]) }
        return try await node.topics.create(settings, for: ann, copies: CopyCount())
    }

    @discardableResult
    func give(_ topic: String, to team: String = "ops", as caller: Caller? = nil) async throws -> TopicState {
        var changes = TopicChanges()
        changes.team = team
        return try await node.topics.update(topic, with: changes, by: caller ?? ann, copies: CopyCount())
    }

    func share(_ topic: String, with name: String, as role: Role = .reader) async throws {
        _ = try await node.members.grant(role, to: name, in: topic, by: ann, copies: CopyCount())
    }

    func remove(_ name: String) async throws { try await node.teams.revoke(name, from: ops, copies: CopyCount()) }

    /// Returns the topic that the message went to, once it has been pushed.
    @discardableResult
    func send(_ title: String, priority: Int = 3, to topic: String, as caller: Caller) async throws -> TopicID {
        let publication = try await node.publish(MessageDraft(title: title, priority: priority), to: topic, as: caller)
        await node.advance(seconds: 2)
        return publication.topic.id
    }

    func titles(in topic: String, for caller: Caller) async throws -> [String] {
        try await node.messages(in: topic, for: caller).map(\.title)
    }

    func pushes(to name: String) -> [String] { node.alerts(to: name).map(\.message.title) }

    /// Returns the secret.
    func token(_ scope: TokenScope, topics: [String]? = nil, of account: AccountAccess) async throws -> String {
        var limit: [TopicID]?
        if let topics { limit = try await node.topics.ids(forToken: topics, of: account) }
        let token = try await node.tokens.create(
            for: account, label: scope.rawValue, scope: scope, topics: limit, lifetimeSeconds: nil, copies: CopyCount())
        return try #require(token.token)
    }

    func caller(_ token: String) throws -> Caller {
        guard case .user(let caller) = try node.authenticator.principal(forToken: token) else {
            throw Problem(status: 401, code: "invalid_token", detail: "")
        }
        return caller
    }

    func write(_ line: String, as caller: Caller) async throws {
        try await judge.intake.write(
            Array(line.utf8), isGzipped: false, charset: nil, precision: .nanoseconds, from: caller, repeatKey: nil,
            copies: CopyCount())
    }

    /// Saves the rule `high`, which fires when the field `v` is above a threshold.
    func watch(_ measurement: String = "load", above: Double = 5, in topic: String, as caller: Caller) async throws {
        var settings = RuleSettings(measurement: measurement, field: "v", statistic: .max)
        settings.above = above
        try await judge.rules.save(settings, named: "high", in: topic, by: caller, copies: CopyCount())
    }

    /// The status of `high`, once the latest minute has been judged.
    func status(in topic: TopicID, for caller: Caller) async throws -> Rule.Status {
        await node.advance(seconds: 75, step: .seconds(1))
        await judge.judge(in: topic)
        return try await judge.rules.rule(named: "high", in: topic.description, for: caller).status
    }

    func seriesCount(_ access: MetricsAccess, measurement: String = "load") async throws -> Int {
        var query = try SeriesQuery(measurement: measurement, field: "v", groupBy: [], filter: [:])
        try query.cover(start: nil, stop: nil, everySeconds: nil, at: node.records.time)
        return try JSON.decode(Page<Series>.self, from: try await judge.reader.json(for: query, of: access)).items.count
    }

    func disable(_ name: String) async throws {
        _ = try await node.users.update(
            name, disabled: true, password: nil, by: node.domain.operator, copies: CopyCount())
    }

    func delete(_ name: String, isForced: Bool = false) async throws {
        try await offboarding.delete(name, isForced: isForced, by: node.domain.operator, copies: CopyCount())
    }
}
