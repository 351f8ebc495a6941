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
    /// The first generation of each name that is not known to be deleted. Deletion is final, so this is never wrong.
    private var generations = BoundedCache<TypedName, (number: Int, id: TopicID)>(limit: cacheLimit)

    init(records: Records, sharing: Sharing, held: HeldTopics) {
        self.records = records
        self.sharing = sharing
        self.held = held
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

    /// The id of the name's first generation that has not been deleted.
    func latestID(named typed: String, of owner: UserID) async throws(Problem) -> TopicID {
        try await search { facts throws(Halt) in try latestGeneration(named: typed, of: owner, given: facts).id }
    }

    func facts(of id: TopicID) async throws(Problem) -> RecordSet {
        try await records.read(TopicState.addresses(of: id))
    }

    func seen(_ topic: TopicState?, by caller: Caller) -> TopicState? {
        guard let topic, caller.admits(topic.id) else { return nil }
        return topic.seen(by: caller.user, with: sharing.topics(of: caller.user))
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

    /// A topic that the token is limited to, an alias, or the caller's own topic, in that order. Sharing a topic
    /// therefore never changes what a member's names mean.
    private func topic(named typed: String, for caller: Caller, given known: Facts) throws(Halt) -> TopicState? {
        if let limit = caller.topics, let topic = try topic(named: typed, among: limit, for: caller, given: known) {
            return topic
        }
        let aliases = sharing.topics(of: caller.user).topicsByAlias
        if !aliases.isEmpty, let id = aliases[try Self.name(typed).folded], caller.admits(id) {
            if let topic = try topic(id, for: caller, given: known) { return topic }
            guard id.owner == caller.user else {
                throw .refused(
                    .notFound(
                        "topic", typed,
                        cure: "That is your alias for a topic that is no longer shared with you. To use the name for "
                            + "another, first DELETE /api/v1/aliases/{name}."))
            }
        }
        guard caller.topics == nil else { return nil }
        return seen(try latestGeneration(named: typed, of: caller.user, given: known).topic, by: caller)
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
        let generation = (number, TopicID(owner: owner, name: try Self.name(typed), generation: number))
        generations[TypedName(typed, of: owner)] = generation
        return generation
    }

    /// The caller's own comes first.
    private func topic(named typed: String, among limit: Set<TopicID>, for caller: Caller, given known: Facts)
        throws(Halt)
        -> TopicState?
    {
        var found: [TopicState] = []
        for owner in Set(limit.lazy.map(\.owner)) {
            guard let topic = seen(try latestGeneration(named: typed, of: owner, given: known).topic, by: caller) else {
                continue
            }
            if owner == caller.user { return topic }
            found.append(topic)
        }
        guard found.count > 1 else { return found.first }
        let aliased = sharing.topics(of: caller.user).topicsByAlias[try Self.name(typed).folded]
        if let chosen = found.first(where: { $0.id == aliased }) { return chosen }
        throw .refused(
            Problem(
                status: 409, code: "ambiguous_topic",
                detail: "This token is for several topics of that name. Give the topic's id, or an alias."))
    }
}
