import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Tells which topic a caller means by an id or a name.
@CoreActor
final class TopicFinder {
    /// Names whose ids are remembered. The memory is emptied when it is full.
    static let cacheLimit = 100_000
    static let answerLimit = 20_000
    static let cachedNameByteLimit = 256

    private struct TypedName: Hashable {
        let owner: UserID
        let text: String
    }

    private struct Question: Hashable {
        let user: UserID
        let limit: Set<TopicID>?
        let reference: String
    }

    private let records: Records
    private let sharing: Sharing
    /// The first generation of each name that is not known to be deleted. Deletion is final, so this is never wrong.
    private var generations: [TypedName: (number: Int, id: TopicID)] = [:]

    /// Topics that this node holds, as they were last found. Any change to a topic or a standing empties it.
    private var answers: [Question: TopicState] = [:]
    private var changeCount = 0

    init(records: Records, sharing: Sharing) {
        self.records = records
        self.sharing = sharing
    }

    /// What `look` would find, if that is known without asking.
    func recall(_ reference: String, as caller: Caller) -> TopicState? {
        answers[Question(user: caller.user, limit: caller.topics, reference: reference)]
    }

    func look(for reference: String, as caller: Caller) async throws(Problem) -> TopicState? {
        let before = changeCount
        var found: TopicState?
        if let id = TopicID(reference) { found = try await topic(id, for: caller) }
        if found == nil { found = try await topic(named: reference, for: caller) }
        if let found, changeCount == before, reference.utf8.count <= Self.cachedNameByteLimit,
            records.node.replica.holding(of: found.id.scope.shard).isCurrent
        {
            if answers.count >= Self.answerLimit { answers = [:] }
            answers[Question(user: caller.user, limit: caller.topics, reference: reference)] = found
        }
        return found
    }

    func forgetAnswers() {
        changeCount += 1
        if !answers.isEmpty { answers = [:] }
    }

    /// A topic that the token is limited to, an alias, or the caller's own topic, in that order. Sharing a topic
    /// therefore never changes what a member's names mean.
    func topic(named typed: String, for caller: Caller) async throws(Problem) -> TopicState? {
        if let limit = caller.topics, let topic = try await topic(named: typed, among: limit, for: caller) {
            return topic
        }
        let aliased = sharing.standing(of: caller.user).aliased
        if !aliased.isEmpty, let id = aliased[try Name(typed, of: "topic").folded], caller.admits(id) {
            if let topic = try await topic(id, for: caller) { return topic }
            guard id.owner == caller.user else {
                throw .notFound(
                    "topic", typed,
                    cure: "That is your alias for a topic that is no longer shared with you. To use the name for "
                        + "another, first DELETE /api/v1/aliases/{name}.")
            }
        }
        guard caller.topics == nil else { return nil }
        return seen(try await current(named: typed, of: caller.user).topic, by: caller)
    }

    /// The id of the name's first generation that has not been deleted, and its topic if it has been made.
    func current(named typed: String, of owner: UserID) async throws(Problem) -> (id: TopicID, topic: TopicState?) {
        let key = TypedName(owner: owner, text: typed)
        func generation(_ number: Int) throws(Problem) -> (number: Int, id: TopicID) {
            let next = (number, TopicID(owner: owner, name: try Name(typed, of: "topic"), generation: number))
            if generations.count >= Self.cacheLimit { generations = [:] }
            if typed.utf8.count <= Self.cachedNameByteLimit { generations[key] = next }
            return next
        }
        var current = if let known = generations[key] { known } else { try generation(0) }
        while true {
            let facts = try await facts(of: current.id)
            guard facts.contains(where: { $0.key.kind == .deletion }) else {
                return (current.id, TopicState(current.id, from: facts))
            }
            current = try generation(current.number + 1)
        }
    }

    func facts(of id: TopicID) async throws(Problem) -> [Record] {
        try await records.call(LookupCall(TopicState.keys(of: id), in: id.scope.shard))
    }

    func seen(_ topic: TopicState?, by caller: Caller) -> TopicState? {
        topic.flatMap { caller.admits($0.id) ? $0.seen(by: caller.user, with: sharing.standing(of: caller.user)) : nil }
    }

    func topic(_ id: TopicID, for caller: Caller) async throws(Problem) -> TopicState? {
        guard caller.admits(id), sharing.role(of: caller.user, in: id) != nil else { return nil }
        return seen(TopicState(id, from: try await facts(of: id)), by: caller)
    }

    /// The caller's own comes first.
    private func topic(named typed: String, among limit: Set<TopicID>, for caller: Caller) async throws(Problem)
        -> TopicState?
    {
        var found: [TopicState] = []
        for owner in Set(limit.lazy.map(\.owner)) {
            guard let topic = seen(try await current(named: typed, of: owner).topic, by: caller) else { continue }
            if owner == caller.user { return topic }
            found.append(topic)
        }
        guard found.count > 1 else { return found.first }
        let aliased = sharing.standing(of: caller.user).aliased[try Name(typed, of: "topic").folded]
        if let chosen = found.first(where: { $0.id == aliased }) { return chosen }
        throw Problem(
            status: 409, code: "ambiguous_topic",
            detail: "This token is for several topics of that name. Give the topic's id, or an alias.")
    }
}
