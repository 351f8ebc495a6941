import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinUnicode

/// Tells which topic a caller means by an id or a name.
@CoreActor
final class TopicFinder {
    /// Names whose ids are remembered.
    static let cacheLimit = 100_000
    static let cachedNameByteLimit = 256

    private struct TypedName: Hashable {
        let owner: UserID
        let text: String
    }

    private let records: Records
    private let sharing: Sharing
    private let held: HeldTopics
    /// The first generation of each name that is not known to be deleted. Deletion is final, so this is never wrong.
    private var generations = BoundedCache<TypedName, (number: Int, id: TopicID)>(limit: cacheLimit)

    init(records: Records, sharing: Sharing, held: HeldTopics) {
        self.records = records
        self.sharing = sharing
        self.held = held
    }

    func topic(_ reference: String, for caller: Caller) async throws(Problem) -> TopicState? {
        if let id = TopicID(reference), let topic = try await topic(id, for: caller) { return topic }
        return try await topic(named: reference, for: caller)
    }

    func topic(_ id: TopicID, for caller: Caller) async throws(Problem) -> TopicState? {
        guard caller.admits(id), sharing.role(of: caller.user, in: id) != nil else { return nil }
        if let topic = current(id) { return seen(topic, by: caller) }
        return seen(TopicState(id, from: try await facts(of: id)), by: caller)
    }

    /// A topic that the token is limited to, an alias, or the caller's own topic, in that order. Sharing a topic
    /// therefore never changes what a member's names mean.
    func topic(named typed: String, for caller: Caller) async throws(Problem) -> TopicState? {
        if let limit = caller.topics, let topic = try await topic(named: typed, among: limit, for: caller) {
            return topic
        }
        let aliases = sharing.topics(of: caller.user).topicsByAlias
        if !aliases.isEmpty, let id = aliases[try Name(typed, of: "topic").folded], caller.admits(id) {
            if let topic = try await topic(id, for: caller) { return topic }
            guard id.owner == caller.user else {
                throw .notFound(
                    "topic", typed,
                    cure: "That is your alias for a topic that is no longer shared with you. To use the name for "
                        + "another, first DELETE /api/v1/aliases/{name}.")
            }
        }
        guard caller.topics == nil else { return nil }
        return seen(try await latestGeneration(named: typed, of: caller.user).topic, by: caller)
    }

    /// The id of the name's first generation that has not been deleted, and its topic if it has been made.
    func latestGeneration(named typed: String, of owner: UserID) async throws(Problem) -> (
        id: TopicID, topic: TopicState?
    ) {
        let key = TypedName(owner: owner, text: typed)
        var generation = if let known = generations[key] { known } else { try remember(generation: 0, of: key) }
        if let topic = current(generation.id) { return (generation.id, topic) }
        while true {
            let facts = try await facts(of: generation.id)
            guard TopicState.isDeleted(generation.id, in: facts) else {
                return (generation.id, TopicState(generation.id, from: facts))
            }
            generation = try remember(generation: generation.number + 1, of: key)
        }
    }

    func facts(of id: TopicID) async throws(Problem) -> RecordSet {
        try await records.read(TopicState.addresses(of: id))
    }

    func seen(_ topic: TopicState?, by caller: Caller) -> TopicState? {
        guard let topic, caller.admits(topic.id) else { return nil }
        return topic.seen(by: caller.user, with: sharing.topics(of: caller.user))
    }

    /// The topic, if this node has it and is up to date.
    private func current(_ id: TopicID) -> TopicState? { records.isCurrent(for: id) ? held[id] : nil }

    private func remember(generation number: Int, of name: TypedName) throws(Problem) -> (number: Int, id: TopicID) {
        let generation = (
            number, TopicID(owner: name.owner, name: try Name(name.text, of: "topic"), generation: number)
        )
        if name.text.utf8.count <= Self.cachedNameByteLimit { generations[name] = generation }
        return generation
    }

    /// The caller's own comes first.
    private func topic(named typed: String, among limit: Set<TopicID>, for caller: Caller) async throws(Problem)
        -> TopicState?
    {
        var found: [TopicState] = []
        for owner in Set(limit.lazy.map(\.owner)) {
            guard let topic = seen(try await latestGeneration(named: typed, of: owner).topic, by: caller) else {
                continue
            }
            if owner == caller.user { return topic }
            found.append(topic)
        }
        guard found.count > 1 else { return found.first }
        let aliased = sharing.topics(of: caller.user).topicsByAlias[try Name(typed, of: "topic").folded]
        if let chosen = found.first(where: { $0.id == aliased }) { return chosen }
        throw Problem(
            status: 409, code: "ambiguous_topic",
            detail: "This token is for several topics of that name. Give the topic's id, or an alias.")
    }
}
