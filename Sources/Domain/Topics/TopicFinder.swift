import TocsinAccounts
import TocsinCollections
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinUnicode

/// Tells which topic a caller means by an id or a name.
@CoreActor
final class TopicFinder {
    /// Names whose ids are remembered.
    static let cacheLimit = 100_000
    /// A longer name is remembered by its start and its hash.
    nonisolated static let cachedNameByteLimit = 256

    /// Why a search has no answer yet.
    private enum Halt: Error {
        case refused(Problem)
        /// This node has no current copy of the topic.
        case needsFacts(TopicID)
    }

    /// What other nodes have said about topics during one search.
    private typealias Facts = [TopicID: RecordSet]

    private struct TypedName: Hashable {
        let owner: UserID
        let text: String

        init(_ typed: String, of owner: UserID) {
            self.owner = owner
            let limit = TopicFinder.cachedNameByteLimit
            guard typed.utf8.count > limit else {
                text = typed
                return
            }
            text = Hex.encode(Array(typed.utf8.prefix(limit)) + derivedHash("name", Array(typed.utf8)))
        }
    }

    private let records: Records
    private let sharing: Sharing
    private let held: HeldTopics
    private var nameHashes = BoundedCache<TypedName, String>(limit: cacheLimit)
    /// The first generation of each name that is not known to be deleted or given away. Both are final.
    private var generations = BoundedCache<TypedName, (number: Int, id: TopicID)>(limit: cacheLimit)

    init(records: Records, sharing: Sharing, held: HeldTopics) {
        self.records = records
        self.sharing = sharing
        self.held = held
        records.observe(Kinds.gift) { commit in self.generations.removeAll { $0.owner == commit.owner } }
    }

    /// By id, or else by name.
    func topic(_ reference: String, for caller: Caller) async throws(Problem) -> TopicState? {
        try await search { facts throws(Halt) in
            if let id = TopicID(reference), let topic = try topic(id, for: caller, given: facts) { return topic }
            return try topic(named: reference, for: caller, given: facts)
        }
    }

    func topic(_ id: TopicID, for caller: Caller) async throws(Problem) -> TopicState? {
        try await search { facts throws(Halt) in try topic(id, for: caller, given: facts) }
    }

    func topic(named typed: String, for caller: Caller) async throws(Problem) -> TopicState? {
        try await search { facts throws(Halt) in try topic(named: typed, for: caller, given: facts) }
    }

    /// The id of the name's first generation that has not been deleted or given away.
    func latestID(named typed: String, of owner: UserID) async throws(Problem) -> TopicID {
        try await search { facts throws(Halt) in try latestGeneration(named: typed, of: owner, given: facts).id }
    }

    func facts(of id: TopicID) async throws(Problem) -> RecordSet {
        try await records.read(TopicState.addresses(of: id))
    }

    func seen(_ topic: TopicState?, by caller: Caller) -> TopicState? {
        guard let topic, caller.admits(topic.id) else { return nil }
        return topic.seen(with: sharing.topics(of: caller.user))
    }

    /// Runs a search again each time that it lacks a topic's facts. At a replica it lacks none, and so never waits.
    @inline(__always)
    private func search<Found>(_ find: (Facts) throws(Halt) -> Found) async throws(Problem) -> Found {
        var known = Facts()
        while true {
            do {
                return try find(known)
            } catch {
                switch error {
                case .refused(let problem): throw problem
                case .needsFacts(let id): known[id] = try await facts(of: id)
                }
            }
        }
    }

    private func topic(_ id: TopicID, for caller: Caller, given known: Facts) throws(Halt) -> TopicState? {
        guard caller.admits(id), sharing.role(of: caller.user, in: id) != nil else { return nil }
        if let topic = current(id) { return seen(topic, by: caller) }
        guard let facts = known[id] else { throw .needsFacts(id) }
        return seen(TopicState(id, from: facts), by: caller)
    }

    /// A topic that the token is limited to, an alias, the caller's own topic, or one of their teams', in that order.
    /// Sharing a topic, or adding somebody to a team, therefore never makes one of their names lead to another topic.
    private func topic(named typed: String, for caller: Caller, given known: Facts) throws(Halt) -> TopicState? {
        let topics = sharing.topics(of: caller.user)
        if let limit = caller.topics,
            let topic = try topic(named: typed, among: limit, for: caller, with: topics, given: known)
        {
            return topic
        }
        // A team's aliases came with the limited tokens that it was given, and are only for such tokens.
        if topics.isTeam, caller.topics == nil { return try teamTopic(named: typed, for: caller, given: known) }
        let aliases = topics.topicsByAlias
        if !aliases.isEmpty, let id = aliases[try Self.name(typed).folded], caller.admits(id) {
            if let topic = try topic(id, for: caller, given: known) { return topic }
            guard topics.owns(id) else {
                throw .refused(
                    .notFound(
                        "topic", typed,
                        cure: "That is your alias for a topic that is no longer shared with you. To use the name for "
                            + "another, first DELETE /api/v1/aliases/{name}."))
            }
        }
        if caller.topics == nil, let own = try latestGeneration(named: typed, of: caller.user, given: known).topic {
            for candidate in qualifiedTopics(named: typed, for: caller, with: topics) {
                guard let meant = try topic(candidate.id, for: caller, given: known) else { continue }
                throw .refused(Self.ambiguity(between: own, and: meant))
            }
            return own.seen(with: topics)
        }
        return try teamTopic(named: typed, for: caller, given: known)
    }

    /// By its name alone, or as `TEAM:TOPIC`.
    private func teamTopic(named typed: String, for caller: Caller, given known: Facts) throws(Halt) -> TopicState? {
        let topics = sharing.topics(of: caller.user)
        guard !topics.teamTopicsByName.isEmpty else { return nil }
        var owned = topics.teamTopicsByName[try nameHash(of: typed, by: caller)] ?? []
        owned += qualifiedTopics(named: typed, for: caller, with: topics)
        var found: [TopicState] = []
        for candidate in owned {
            if let topic = try topic(candidate.id, for: caller, given: known) { found.append(topic) }
        }
        // The name of a topic that the caller has given away goes on meaning what it did.
        let given = found.filter { topics.given.contains($0.id) }
        if given.count == 1 { return given[0] }
        guard found.count > 1 else { return found.first }
        let choices = found.map { topic in topic.team.map { "\($0.name):\(topic.name) (\(topic.id))" } ?? topic.idText }
        throw .refused(
            Problem(
                status: 409, code: "ambiguous_topic",
                detail: "Several teams' topics have that name. Give one of: \(choices.joined(separator: ", "))."))
    }

    /// What the name means if it is read as `TEAM:TOPIC`.
    private func qualifiedTopics(named typed: String, for caller: Caller, with topics: UserTopics) -> [OwnedTopic] {
        guard let (team, name) = topics.qualifiedName(in: typed), let hash = try? nameHash(of: name, by: caller)
        else { return [] }
        return topics.teamTopicsByName[hash]?.filter { $0.team == team } ?? []
    }

    /// The caller's own topic is older than the team. Either choice would silently misdirect some sender.
    private static func ambiguity(between own: TopicState, and teams: TopicState) -> Problem {
        Problem(
            status: 409, code: "ambiguous_topic",
            detail: "That is the name of a topic of your own (\(own.id)), and also means your team's topic "
                + "(\(teams.id)). Give one of those ids, or delete your own.")
    }

    private func nameHash(of typed: String, by caller: Caller) throws(Halt) -> String {
        if let known = nameHashes[TypedName(typed, of: caller.user)] { return known }
        let hash = TeamTopic.hash(of: try Self.name(typed))
        nameHashes[TypedName(typed, of: caller.user)] = hash
        return hash
    }

    /// The id of the name's first generation that has not been deleted, and its topic if it has been made.
    private func latestGeneration(named typed: String, of owner: UserID, given known: Facts) throws(Halt) -> (
        id: TopicID, topic: TopicState?
    ) {
        var generation =
            if let cached = generations[TypedName(typed, of: owner)] { cached } else {
                try remember(generation: 0, named: typed, of: owner)
            }
        while true {
            if let topic = current(generation.id) { return (generation.id, topic) }
            guard let facts = known[generation.id] else { throw .needsFacts(generation.id) }
            guard TopicState.isDeleted(generation.id, in: facts) else {
                return (generation.id, TopicState(generation.id, from: facts))
            }
            generation = try remember(generation: generation.number + 1, named: typed, of: owner)
        }
    }

    private static func name(_ typed: String) throws(Halt) -> Name {
        do { return try Name(typed, of: "topic") } catch { throw .refused(error) }
    }

    /// The topic, if this node has it and is up to date.
    private func current(_ id: TopicID) -> TopicState? { records.isCurrent(for: id) ? held[id] : nil }

    private func remember(generation number: Int, named typed: String, of owner: UserID) throws(Halt) -> (
        number: Int, id: TopicID
    ) {
        let name = try Self.name(typed)
        var generation = (number: number, id: TopicID(owner: owner, name: name, generation: number))
        while records.has(Kinds.gift.key(owner, generation.id)), sharing.teamTopics[generation.id] != nil {
            generation.number += 1
            generation.id = TopicID(owner: owner, name: name, generation: generation.number)
        }
        generations[TypedName(typed, of: owner)] = generation
        return generation
    }

    /// The caller's own comes first.
    private func topic(
        named typed: String, among limit: Set<TopicID>, for caller: Caller, with topics: UserTopics, given known: Facts
    )
        throws(Halt)
        -> TopicState?
    {
        var found: [TopicState] = []
        var owners: Set<UserID> = []
        for id in limit {
            guard let team = topics.memberships[id]?.team else {
                owners.insert(id.owner)
                continue
            }
            guard try team.topicNameHash == nameHash(of: typed, by: caller) else { continue }
            if let topic = try topic(id, for: caller, given: known) { found.append(topic) }
        }
        for owner in owners {
            guard let latest = try latestGeneration(named: typed, of: owner, given: known).topic,
                limit.contains(latest.id), let topic = latest.seen(with: topics), topic.team == nil
            else { continue }
            if owner == caller.user { return topic }
            found.append(topic)
        }
        guard found.count > 1 else { return found.first }
        let aliased = topics.topicsByAlias[try Self.name(typed).folded]
        if let chosen = found.first(where: { $0.id == aliased }) { return chosen }
        throw .refused(
            Problem(
                status: 409, code: "ambiguous_topic",
                detail: "This token is for several topics of that name. Give the topic's id, or an alias."))
    }
}
