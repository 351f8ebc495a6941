import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

// A topic that is given to a team keeps its id, and so its shard, its log, its incidents and its ping URLs. One write to
// the directory changes whose it is.
extension Topics {
    /// How many topics an error names.
    private static let namedLimit = 10

    /// A team's topics, sorted by id.
    package func names(ofTopicsOf team: TeamAccess) async throws(Problem) -> [NamedTopic] {
        try await all(for: Caller(actingFor: team.id.owner)).map(\.named)
    }

    /// The operator gives a person's topic to a team, which the person need not be in.
    package func give(topicWithID text: String, to team: TeamAccess, by _: Operator, copies: CopyCount)
        async throws(Problem) -> NamedTopic
    {
        guard let id = TopicID(text), let topic = TopicState(id, from: try await finder.facts(of: id)) else {
            throw .notFound("topic", text, cure: "Give its id.")
        }
        try await give(topic, to: team, copies: copies)
        return topic.named
    }

    /// Deletes a team with its members, tokens, metrics and schedules. One that has topics needs `isForced`.
    package func delete(_ team: TeamAccess, isForced: Bool, by _: Operator, copies: CopyCount) async throws(Problem) {
        let topics = try await names(ofTopicsOf: team)
        guard isForced || topics.isEmpty else {
            throw Problem(
                status: 409, code: "team_has_topics",
                detail: "This team's topics would be deleted with all their messages: \(Self.list(topics)). Have its "
                    + "managers delete them first, or insist with \"force\".")
        }
        for topic in sharing.teamTopics.live(of: team.id) where topic.isGift {
            try await delete(topic.id, by: .operator, copies: copies)
        }
        // The shard goes first: if that fails, the team is still there to be deleted again.
        for kind in [Kinds.deletion, Kinds.directoryDeletion] {
            let deletion = kind.key(team.id.scope).write((), at: records.nextStamp())
            try await records.write([deletion], by: .operator, copies: copies)
        }
    }

    /// Acts for the user, or else the team, that a setting of the server names.
    package func owner(named reference: String) throws(Problem) -> Caller {
        do {
            return Caller(actingFor: try users.find(reference).id)
        } catch {
            guard let team = sharing.teams.id(of: reference) else { throw error }
            return Caller(actingFor: team.owner)
        }
    }

    /// Acts for whoever owns a topic now.
    package func owner(of topic: TopicID) -> Caller { Caller(actingFor: sharing.team(of: topic)?.owner ?? topic.owner) }

    /// The first few of some topics, for an error.
    package static func list(_ topics: [NamedTopic]) -> String {
        let names = topics.prefix(namedLimit).map { "\"\($0.name)\" (\($0.id))" }.joined(separator: ", ")
        return topics.count > namedLimit ? "\(names) and \(topics.count - namedLimit) more" : names
    }

    /// Only its owner can give a topic away, and only to a team that they manage.
    func give(_ topic: TopicState, toTeam reference: String, by caller: Caller, copies: CopyCount) async throws(Problem)
    {
        let team = try sharing.teams.find(reference, for: caller, needing: .manager)
        guard sharing.personalOwner(of: topic.id) ?? caller.user == caller.user else {
            throw .forbidden("Only a topic's owner, or the operator, can give it to a team.")
        }
        try await give(topic, to: team, copies: copies)
    }

    /// Tells the directory of a topic that a team is making, before its shard is told. A failure in between leaves a
    /// name that leads nowhere until the topic is made again, and never a topic that no member can see.
    func enrol(_ topic: TopicState, by author: Author) async throws(Problem) {
        guard let team = sharing.team(of: topic.id), sharing.teamTopics[topic.id] == nil else { return }
        let record = TeamTopic(team: team, name: try Name(topic.name, of: "topic"))
        try await records.write([Kinds.teamTopic.key(topic.id).write(record, at: records.nextStamp())], by: author)
    }

    func requireRoom(in team: TeamID) throws(Problem) {
        guard sharing.teamTopics.live(of: team).count >= TeamTopics.perTeamLimit else { return }
        throw .teamQuota("topics", limit: TeamTopics.perTeamLimit)
    }

    /// Giving a topic to the team that has it changes nothing.
    private func give(_ topic: TopicState, to team: TeamAccess, copies: CopyCount) async throws(Problem) {
        let id = topic.id
        let giver = id.owner
        let rules = try await records.list([Kinds.rule], in: [id.scope], of: id.scope.shard).found.rows(Kinds.rule)
        if let present = sharing.team(of: id) {
            guard present != team.id else { return }
            throw Problem(
                status: 409, code: "topic_has_team", detail: "This topic belongs to another team, and stays with it.")
        }
        let record = TeamTopic(team: team.id, name: try Name(topic.name, of: "topic"))
        guard sharing.topics(of: team.id.owner).teamTopicsByName[record.nameHash] == nil else {
            throw Problem(
                status: 409, code: "topic_name_taken",
                detail: "The team already has a topic named \"\(topic.name)\". Delete that one first.")
        }
        try requireRoom(in: team.id)

        let stamp = records.nextStamp(above: sharing.topics(of: giver).latest?.stamp)
        let readsMetrics = rules.contains { $0.value.settings != nil && $0.value.user == giver }
        var writes = try records.requireSoundReads {
            tokens.handover(from: giver, to: team.id) { token in
                if token.scope == .metrics { return readsMetrics }
                guard token.scope == .publish, let limit = token.topics, limit.contains(id) else { return false }
                return limit.allSatisfy { $0 == id || sharing.team(of: $0) == team.id }
            }
        }
        // Those tokens' senders may know the topic by the giver's alias.
        if !writes.isEmpty, let alias = sharing.topics(of: giver).aliases[id] {
            writes.append(Kinds.alias.key(team.id.owner, id).write(alias, at: stamp))
        }
        writes += [
            // Whoever was pushed the topic goes on being pushed it.
            Kinds.memberSubscription.key(giver, id).write(topic.ownerSubscription, at: stamp),
            Kinds.gift.key(giver, id).write((), at: stamp),
            Kinds.teamTopic.key(id).write(record, at: stamp),
        ]
        try await records.write(writes, by: team.author, copies: copies)
    }
}

extension TopicState {
    package var named: NamedTopic { NamedTopic(id: idText, name: name) }
}
