import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Finds, makes and changes topics, at whichever nodes hold them.
@CoreActor
package final class Topics {
    static let perUserLimit = 10_000
    /// Names whose ids are remembered. The memory is emptied when it is full.
    static let cacheLimit = 100_000
    static let cachedNameByteLimit = 256

    private struct TypedName: Hashable {
        let owner: UserID
        let text: String
    }

    private let records: Records
    /// The first generation of each name that is not known to be deleted. Deletion is final, so this is never wrong.
    private var generations: [TypedName: (number: Int, id: TopicID)] = [:]

    init(records: Records) { self.records = records }

    /// Sorted by id.
    package func all(for caller: Caller) async throws(Problem) -> [Topic] {
        let scope = caller.user.scope
        let listed = try await records.call(ListCall(TopicState.kinds, in: [scope], of: scope.shard))
        return Dictionary(grouping: listed.records, by: \.key.scope).sorted { $0.key < $1.key }
            .compactMap { TopicState(TopicID($0), for: caller.user, from: $1) }
            .filter { caller.mayUse($0.id) }.map(\.topic)
    }

    /// Finds a topic by id or by name.
    package func find(_ reference: String, for caller: Caller, needing role: Role = .reader) async throws(Problem)
        -> TopicState
    {
        guard let topic = try await look(for: reference, as: caller) else { throw Self.notFound(reference) }
        return topic
    }

    /// Checks that a topic exists, whoever owns it.
    package func locate(id text: String) async throws(Problem) -> TopicID {
        guard let id = TopicID(text), TopicState(id, for: id.owner, from: try await facts(of: id, for: id.owner)) != nil
        else { throw .notFound("topic", text, cure: "Give its id.") }
        return id
    }

    /// Makes the topic on first use, unless the caller is limited to others or gave an id.
    package func findOrCreate(_ reference: String, for caller: Caller, needing role: Role = .publisher)
        async throws(Problem)
        -> (topic: TopicState, isNew: Bool)
    {
        if let topic = try await look(for: reference, as: caller) { return (topic, false) }
        guard caller.topics == nil, TopicID(reference) == nil else { throw Self.notFound(reference) }
        // Copies are judged by the write that follows, so that a shortage of them does not stop it from being made.
        return (
            try await create(TopicChanges(name: reference), for: caller, copies: CopyCount(minimum: 1)), true
        )
    }

    /// Making a topic twice gives the same topic.
    package func create(_ settings: TopicChanges, for caller: Caller, copies: CopyCount) async throws(Problem)
        -> TopicState
    {
        guard let typed = settings.name else { throw .invalid("field", "Give the topic's \"name\".") }
        let name = try Name(typed, of: "topic")
        let (id, existing) = try await current(named: typed, of: caller.user)
        guard caller.mayUse(id) else {
            throw .forbidden("This token is limited to some topics, and cannot make others.")
        }
        if existing == nil { try await checkQuota(of: caller.user) }
        let topic = existing ?? TopicState(id, name: name.text)
        var settings = settings
        settings.name = topic.name
        return try await update(topic, with: settings, copies: copies)
    }

    /// A new retention applies to later messages. A name can change only in its spelling, as the id follows from it.
    package func update(_ topic: TopicState, with changes: TopicChanges, copies: CopyCount)
        async throws(Problem) -> TopicState
    {
        var topic = topic
        var drafts: [Draft] = []
        if let retentionSeconds = changes.retentionSeconds {
            let value = try Retention(seconds: retentionSeconds).wireBytes
            drafts.append(records.draft(RecordKey(.retention, topic.id.scope), value: value))
            topic.retentionSeconds = retentionSeconds
        }
        if let paging = changes.paging {
            try paging?.check()
            drafts.append(records.draft(RecordKey(.pagingRule, topic.id.scope), value: paging?.wireBytes ?? []))
            topic.paging = paging
        }
        if let hides = changes.hideContent {
            drafts.append(records.draft(RecordKey(.hiddenContent, topic.id.scope), value: [hides ? 1 : 0]))
            topic.hidesContent = hides
        }
        if let typed = changes.name {
            let name = try Name(typed, of: "topic")
            guard name.folded == (try Name(topic.name, of: "topic")).folded else {
                throw .invalid("name", "A topic's name can change only in letter case. Make a new topic instead.")
            }
            drafts.append(records.draft(RecordKey(.topic, topic.id.scope), value: Array(name.text.utf8)))
            topic.name = name.text
        }
        guard !drafts.isEmpty else {
            throw .invalid("request", "Give \"retentionSeconds\", \"paging\", \"hideContent\" or \"name\".")
        }
        try await records.write(drafts, to: topic.id.scope.shard, copies: copies)
        return topic
    }

    /// Final, and wins over a concurrent publish. The name's next topic starts empty.
    package func delete(_ topic: TopicState, copies: CopyCount) async throws(Problem) {
        let scope = topic.id.scope
        try await records.write([records.draft(RecordKey(.deletion, scope))], to: scope.shard, copies: copies)
    }

    package func setSubscribed(_ isOn: Bool, to topic: TopicState, for caller: Caller, copies: CopyCount)
        async throws(Problem) -> TopicState
    {
        var topic = topic
        let stamp = records.node.nextStamp()
        topic.subscription = topic.subscription.set(to: isOn, at: stamp)
        let key = TopicState.subscriptionKey(of: topic.id, for: caller.user)
        let draft = Draft(key: key, stamp: stamp, value: topic.subscription.wireBytes)
        try await records.write([draft], to: topic.id.scope.shard, copies: copies)
        return topic
    }

    private func look(for reference: String, as caller: Caller) async throws(Problem) -> TopicState? {
        if let id = TopicID(reference), caller.mayUse(id),
            let topic = TopicState(id, for: caller.user, from: try await facts(of: id, for: caller.user))
        {
            return topic
        }
        let (id, topic) = try await current(named: reference, of: caller.user)
        return caller.mayUse(id) ? topic : nil
    }

    /// The id of the name's first generation that has not been deleted, and its topic if it has been made.
    private func current(named typed: String, of owner: UserID) async throws(Problem) -> (TopicID, TopicState?) {
        let key = TypedName(owner: owner, text: typed)
        func generation(_ number: Int) throws(Problem) -> (number: Int, id: TopicID) {
            let next = (number, TopicID(owner: owner, name: try Name(typed, of: "topic"), generation: number))
            if generations.count >= Self.cacheLimit { generations = [:] }
            if typed.utf8.count <= Self.cachedNameByteLimit { generations[key] = next }
            return next
        }
        var current = if let known = generations[key] { known } else { try generation(0) }
        while true {
            let facts = try await facts(of: current.id, for: owner)
            guard facts.contains(where: { $0.key.kind == .deletion }) else {
                return (current.id, TopicState(current.id, for: owner, from: facts))
            }
            current = try generation(current.number + 1)
        }
    }

    private func facts(of id: TopicID, for user: UserID) async throws(Problem) -> [Record] {
        try await records.call(LookupCall(TopicState.keys(of: id, for: user), in: id.scope.shard))
    }

    private func checkQuota(of user: UserID) async throws(Problem) {
        let count = try await records.call(CountCall(.topic, ownedBy: user.scope)).count
        guard count < Self.perUserLimit else { throw .quota("topics", limit: Self.perUserLimit) }
    }

    private static func notFound(_ reference: String) -> Problem {
        .notFound("topic", reference, cure: "Check the name, and that the token may use it.")
    }
}
