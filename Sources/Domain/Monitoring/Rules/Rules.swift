import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinTopics

/// Keeps topics' rules, at whichever nodes hold them.
@CoreActor
package final class Rules {
    package nonisolated static let perUserLimit = 200

    private let records: Records
    private let users: Users
    private let topics: Topics
    private let sharing: Sharing
    private let reader: SeriesReader
    private let watchers: Watchers<RuleSettings>

    package init(records: Records, users: Users, topics: Topics, sharing: Sharing, reader: SeriesReader) {
        self.reader = reader
        self.records = records
        self.users = users
        self.topics = topics
        self.sharing = sharing
        watchers = Watchers(records: records, kind: Kinds.rule, noun: "rule", limit: Self.perUserLimit)
    }

    /// The settings as they would be saved, with the defaults filled in.
    package nonisolated static func checked(_ settings: RuleSettings) throws(Problem) -> RuleSettings {
        try Condition(settings).settings
    }

    /// A new rule reads the caller's metrics, or in a team's topic the team's. One that is edited goes on reading what
    /// it did, unless it is paused or is turned to another measurement.
    package func save(
        _ settings: RuleSettings, named name: String, in reference: String, by caller: Caller, copies: CopyCount
    ) async throws(Problem) {
        // A rule tells its topic about its user's metrics, which a token for some topics may not read.
        try caller.require(.account)
        let topic = try await topics.find(reference, for: caller, toDo: .manage).id
        let checked = try Self.checked(settings)
        try await watchers.save(
            checked, named: name, in: topic, by: caller.user, copies: copies,
            source: { earlier in
                guard let earlier, earlier.settings?.measurement == checked.measurement,
                    mayRead(earlier.user, in: topic)
                else { return sharing.team(of: topic)?.owner }
                return earlier.user
            })
    }

    /// The alarms that it has open are resolved.
    package func delete(named name: String, in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem)
    {
        let topic = try await topics.find(reference, for: caller, toDo: .manage).id
        try await watchers.delete(named: name, in: topic, by: caller.author, copies: copies)
    }

    package func rule(named name: String, in reference: String, for caller: Caller) async throws(Problem) -> Rule {
        let id = try watchers.id(named: name, in: try await topics.find(reference, for: caller, toDo: .read).id)
        let found = try await records.read(RuleState.addresses(of: id))
        guard let state = RuleState(id, from: found), let rule = await show(state) else {
            throw watchers.notFound(name)
        }
        return rule
    }

    /// Lets the members of a team's topic read the measurement that one of its rules pages them about.
    package func metrics(_ measurement: String, ofRule name: String, in reference: String, for caller: Caller)
        async throws(Problem) -> MetricsAccess
    {
        try caller.require(.readMetrics)
        let id = try watchers.id(named: name, in: try await topics.find(reference, for: caller, toDo: .read).id)
        guard let watcher = try await records.read(Kinds.rule.key(id))?.value, let settings = watcher.settings else {
            throw watchers.notFound(name)
        }
        let isOpenToMembers = sharing.team(of: id.topic) != nil && mayRead(watcher.user, in: id.topic)
        guard watcher.user == caller.user || isOpenToMembers else {
            throw .forbidden("This rule reads another person's metrics, which only they can see.")
        }
        guard measurement == settings.measurement else {
            throw .invalid("parameter", "With \"rule\", \"measurement\" must be the one that the rule reads.")
        }
        return MetricsAccess(owner: watcher.user)
    }

    /// The rules of one topic, or for nil of all that the caller can see.
    package func all(in reference: String?, for caller: Caller) async throws(Problem) -> [Rule] {
        let ids = try await topics.ids(of: reference, for: caller, toDo: .read)
        var rules: [Rule] = []
        for state in try await states(in: ids) {
            if let rule = await show(state) { rules.append(rule) }
        }
        return rules
    }

    /// The rules of some topics that are paused for as long as a user is disabled.
    func states(dependingOn user: UserID, in topics: [TopicID]) async throws(Problem) -> [RuleState] {
        try await states(in: topics).filter {
            $0.condition != nil && $0.watcher.user == user && !hasTeamRight(toMetricsOf: user, in: $0.id.topic)
        }
    }

    func isPaused(_ rule: RuleState) -> Bool { !mayRead(rule.watcher.user, in: rule.id.topic) }

    private func states(in topics: [TopicID]) async throws(Problem) -> [RuleState] {
        try await watchers.all(in: topics, with: [Kinds.rule, Kinds.ruleBoard]).compactMap(RuleState.init)
    }

    /// Whether a topic's rules may read a user's metrics. Otherwise somebody who has left a topic could still make
    /// messages in it, and its members see their metrics.
    private func mayRead(_ user: UserID, in topic: TopicID) -> Bool {
        hasTeamRight(toMetricsOf: user, in: topic)
            || users.isEnabled(user) && sharing.role(of: user, in: topic) ?? .reader >= .publisher
    }

    /// A team's topic reads the team's metrics, and those that came with it when it was given.
    private func hasTeamRight(toMetricsOf user: UserID, in topic: TopicID) -> Bool {
        guard let team = sharing.team(of: topic) else { return false }
        return user == team.owner || user == topic.owner
    }

    private func status(of state: RuleState, with condition: Condition) async -> Rule.Status {
        if isPaused(state) { return .paused }
        guard state.open.isEmpty else { return .firing }
        let end = (records.time - RuleRunner.settlingMilliseconds).rounded(downTo: MetricLimits.minute)
        let hasPoints = try? await reader.hasPoints(for: condition.query(endingAt: end), of: state.watcher.user)
        return hasPoints == true ? .ok : .noData
    }

    private func show(_ state: RuleState) async -> Rule? {
        guard let condition = state.condition else { return nil }
        let status = await status(of: state, with: condition)
        let source = state.watcher.user
        return Rule(
            name: state.watcher.name, topicId: state.id.topic.description,
            userId: users.person(source)?.id ?? source.description,
            settings: condition.settings, status: status,
            firing: state.open.map(\.subject).filter { !["", RuleState.failureSubject].contains($0) }.sorted())
    }
}
