import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinTopics

/// Keeps topics' rules, at whichever nodes hold them.
@CoreActor
package final class Rules {
    static let perUserLimit = 200

    private let records: Records
    private let users: Users
    private let topics: Topics
    private let sharing: Sharing
    private let watchers: Watchers<RuleSettings>

    package init(records: Records, users: Users, topics: Topics, sharing: Sharing) {
        self.records = records
        self.users = users
        self.topics = topics
        self.sharing = sharing
        watchers = Watchers(records: records, kind: Kinds.rule, noun: "rule", limit: Self.perUserLimit)
    }

    /// From now on the rule reads the caller's metrics.
    package func save(
        _ settings: RuleSettings, named name: String, in reference: String, by caller: Caller, copies: CopyCount
    ) async throws(Problem) {
        // A rule tells its topic about its user's metrics, which a token for some topics may not read.
        try caller.require(.account)
        let topic = try await topics.find(reference, for: caller, toDo: .manage).id
        try await watchers.save(
            try Condition(settings).settings, named: name, in: topic, by: caller.user, copies: copies)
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
        guard let rule = RuleState(id, from: found).flatMap(show) else { throw watchers.notFound(name) }
        return rule
    }

    /// The rules of one topic, or for nil of all that the caller can see.
    package func all(in reference: String?, for caller: Caller) async throws(Problem) -> [Rule] {
        let ids = try await topics.ids(of: reference, for: caller, toDo: .read)
        return try await watchers.all(in: ids, with: [Kinds.rule, Kinds.ruleBoard]).compactMap(RuleState.init)
            .compactMap(show)
    }

    /// Otherwise somebody who has left a topic could still make messages in it, and its members see their metrics.
    func isPaused(_ rule: RuleState) -> Bool {
        let role = sharing.role(of: rule.watcher.user, in: rule.id.topic) ?? .reader
        return !users.isEnabled(rule.watcher.user) || role < .publisher
    }

    private func show(_ state: RuleState) -> Rule? {
        guard let condition = state.condition else { return nil }
        var status: Rule.Status = state.open.isEmpty ? .ok : .firing
        if isPaused(state) { status = .paused }
        return Rule(
            name: state.watcher.name, topicId: state.id.topic.description, userId: state.watcher.user.description,
            settings: condition.settings, status: status,
            firing: state.open.map(\.subject).filter { !["", RuleState.failureSubject].contains($0) }.sorted())
    }
}
