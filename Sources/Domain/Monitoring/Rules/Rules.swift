import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Keeps topics' rules, at whichever nodes hold them.
@CoreActor
package final class Rules {
    static let perUserLimit = 200

    private let messaging: Messaging
    private let watchers: Watchers<RuleSettings>

    init(messaging: Messaging) {
        self.messaging = messaging
        watchers = Watchers(records: messaging.records, kind: .rule, noun: "rule", limit: Self.perUserLimit)
    }

    /// From now on the rule reads this user's metrics.
    package func save(
        _ settings: RuleSettings, named name: String, in topic: TopicID, by user: UserID, copies: CopyCount
    )
        async throws(Problem)
    {
        try await watchers.save(try Condition(settings).settings, named: name, in: topic, by: user, copies: copies)
    }

    /// The incidents that it has open are resolved.
    package func delete(named name: String, in topic: TopicID, copies: CopyCount) async throws(Problem) {
        try await watchers.delete(named: name, in: topic, copies: copies)
    }

    package func rule(named name: String, in topic: TopicID) async throws(Problem) -> Rule {
        let key = try watchers.key(named: name, in: topic)
        let found = try await messaging.records.call(LookupCall(RuleState.keys(of: key), in: key.scope.shard))
        guard let rule = RuleState(key, reading: { key in found.first { $0.key == key } }).flatMap(show) else {
            throw watchers.notFound(name)
        }
        return rule
    }

    package func all(in topics: [TopicID]) async throws(Problem) -> [Rule] {
        let found = try await watchers.records([.rule, .ruleBoard], in: topics)
        return found.keys.filter { $0.kind == .rule }.compactMap { RuleState($0) { found[$0] }.flatMap(show) }
    }

    private func show(_ state: RuleState) -> Rule? {
        guard let condition = state.condition else { return nil }
        return Rule(
            name: state.watcher.name, topicId: TopicID(state.key.scope).description,
            userId: state.watcher.user.description, settings: condition.settings,
            status: messaging.isPaused(state) ? .paused : state.open.isEmpty ? .ok : .firing,
            firing: state.open.map(\.subject).filter { !["", RuleState.failureSubject].contains($0) }.sorted())
    }
}

extension Messaging {
    /// Otherwise somebody who has left a topic could still make messages in it, and its members see their metrics.
    func isPaused(_ rule: RuleState) -> Bool {
        !users.isEnabled(rule.watcher.user)
            || sharing.role(of: rule.watcher.user, in: TopicID(rule.key.scope)) ?? .reader < .publisher
    }
}
