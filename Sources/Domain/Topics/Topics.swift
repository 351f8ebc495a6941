import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// Finds, makes and changes topics, at whichever nodes hold them.
@CoreActor
package final class Topics {
    static let perUserLimit = 10_000

    private let records: Records
    private let users: Users
    private let sharing: Sharing
    private let finder: TopicFinder

    init(records: Records, users: Users, sharing: Sharing) {
        self.records = records
        self.users = users
        self.sharing = sharing
        finder = TopicFinder(records: records, sharing: sharing)
    }

    /// The caller's own topics and those shared with them, sorted by id.
    package func all(for caller: Caller) async throws(Problem) -> [Topic] {
        let shared = sharing.standing(of: caller.user).memberships.keys.filter(caller.admits).map(\.scope)
        var facts: [Record] = []
        for (shard, scopes) in Dictionary(grouping: [caller.user.scope] + shared, by: \.shard) {
            facts += try await records.call(ListCall(TopicState.kinds, in: scopes, of: shard)).records
        }
        return Dictionary(grouping: facts, by: \.key.scope).sorted { $0.key < $1.key }
            .compactMap { finder.seen(TopicState(TopicID($0), from: $1), by: caller)?.topic }
    }

    /// Finds a topic by id or by name.
    package func find(_ reference: String, for caller: Caller, needing role: Role = .reader) async throws(Problem)
        -> TopicState
    {
        var found = finder.recall(reference, as: caller)
        if found == nil { found = try await finder.look(for: reference, as: caller) }
        guard let topic = found else { throw Self.notFound(reference) }
        try topic.require(role)
        return topic
    }

    /// The id of one topic, or for nil those of all in which the caller has the role.
    package func ids(of reference: String?, for caller: Caller, needing role: Role = .reader) async throws(Problem)
        -> [TopicID]
    {
        if let reference { return [try await find(reference, for: caller, needing: role).id] }
        return try await all(for: caller).filter { $0.role >= role }.compactMap { TopicID($0.id) }
    }

    /// Checks that a topic exists, whoever owns it.
    package func locate(id text: String) async throws(Problem) -> TopicID {
        guard let id = TopicID(text), TopicState(id, from: try await finder.facts(of: id)) != nil
        else { throw .notFound("topic", text, cure: "Give its id.") }
        return id
    }

    /// Makes the topic on first use, unless the caller is limited to others or gave an id.
    package func findOrCreate(_ reference: String, for caller: Caller, needing role: Role = .publisher)
        async throws(Problem) -> (topic: TopicState, isNew: Bool)
    {
        var found = finder.recall(reference, as: caller)
        if found == nil { found = try await finder.look(for: reference, as: caller) }
        if let topic = found {
            try topic.require(role)
            return (topic, false)
        }
        guard caller.topics == nil, TopicID(reference) == nil else { throw Self.notFound(reference) }
        // Copies are judged by the write that follows, so that a shortage of them does not stop it from being made.
        return (try await create(TopicChanges(name: reference), for: caller, copies: CopyCount(minimum: 1)), true)
    }

    /// Making a topic twice gives the same topic.
    package func create(_ settings: TopicChanges, for caller: Caller, copies: CopyCount) async throws(Problem)
        -> TopicState
    {
        guard let typed = settings.name else { throw .invalid("field", "Give the topic's \"name\".") }
        let name = try Name(typed, of: "topic")
        var settings = settings
        if let existing = try await finder.topic(named: typed, for: caller) {
            guard existing.id.owner == caller.user || settings.hasSettings else { return existing }
            settings.name = existing.name
            return try await update(existing, with: settings, copies: copies)
        }
        guard caller.topics == nil else {
            throw .forbidden("This token is limited to some topics, and cannot make others.")
        }
        try await checkQuota(of: caller.user)
        let id = try await finder.current(named: typed, of: caller.user).id
        return try await update(TopicState(id, name: name.text), with: settings, copies: copies)
    }

    /// A new retention applies to later messages. A name can change only in its spelling, as the id follows from it.
    package func update(_ topic: TopicState, with changes: TopicChanges, copies: CopyCount)
        async throws(Problem) -> TopicState
    {
        try topic.require(.manager)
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
        if let rule = changes.escalation {
            let id = topic.id
            topic.escalation = try rule.map { rule throws(Problem) in
                try Escalation(rule) { reference throws(Problem) in try member(reference, of: id) }
            }
            drafts.append(records.draft(RecordKey(.escalationRule, id.scope), value: topic.escalation?.wireBytes ?? []))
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
            throw .invalid(
                "request", "Give \"retentionSeconds\", \"paging\", \"escalation\", \"hideContent\" or \"name\".")
        }
        try await records.write(drafts, to: topic.id.scope.shard, copies: copies)
        return topic
    }

    /// Final, and wins over a concurrent publish. The name's next topic starts empty.
    package func delete(_ topic: TopicState, copies: CopyCount) async throws(Problem) {
        try topic.require(.manager)
        let scope = topic.id.scope
        let deletion = [records.draft(RecordKey(.deletion, scope))]
        // A shortage of copies must not leave the memberships behind, since a second try would find no topic.
        var failure: Problem?
        do {
            try await records.write(deletion, to: scope.shard, copies: copies)
        } catch {
            guard copies.achieved != nil else { throw error }
            failure = error
        }
        if sharing.hasEverBeenShared(topic.id) { try await records.write(deletion, to: .directory, copies: copies) }
        if let failure { throw failure }
    }

    package func setSubscribed(_ isOn: Bool, to topic: TopicState, for caller: Caller, copies: CopyCount)
        async throws(Problem) -> TopicState
    {
        var topic = topic
        let stamp = records.node.nextStamp()
        topic.subscription = topic.subscription.set(to: isOn, at: stamp)
        if caller.user == topic.id.owner {
            let key = RecordKey(.subscription, topic.id.scope)
            let draft = Draft(key: key, stamp: stamp, value: topic.subscription.wireBytes)
            try await records.write([draft], to: key.scope.shard, copies: copies)
        } else {
            try await sharing.setSubscription(topic.subscription, of: caller.user, to: topic.id, copies: copies)
        }
        return topic
    }

    /// An empty alias removes the one that the topic has.
    package func setAlias(_ typed: String, of topic: TopicState, for caller: Caller, copies: CopyCount)
        async throws(Problem) -> TopicState
    {
        // An alias redirects all of the user's other tokens, which this one could then listen to.
        guard caller.topics == nil else {
            throw .forbidden("A token that is limited to some topics cannot set an alias.")
        }
        let name = typed.isEmpty ? nil : try Name(typed, of: "topic")
        if let name, let holder = sharing.standing(of: caller.user).aliased[name.folded], holder != topic.id,
            try await finder.topic(holder, for: caller) != nil
        {
            throw Problem(
                status: 409, code: "alias_taken",
                detail: "That is your alias for \(holder). Choose another, or first DELETE /api/v1/aliases/{name}.")
        }
        try await sharing.setAlias(name, of: topic.id, for: caller.user, copies: copies)
        var topic = topic
        topic.alias = name?.text
        return topic
    }

    func noticed(_ notice: Notice) {
        switch notice {
        case .recordsCommitted(let batch):
            let kinds = batch.partition == .directory ? Standing.kinds + [.deletion] : TopicState.kinds
            if batch.records.contains(where: { kinds.contains($0.record.key.kind) }) { finder.forgetAnswers() }
        case .rolesChanged:
            finder.forgetAnswers()
        default:
            break
        }
    }

    private func member(_ reference: String, of topic: TopicID) throws(Problem) -> UserID {
        guard let (id, _) = try? users.find(reference), sharing.role(of: id, in: topic) != nil else {
            throw .invalid(
                "field", "\"\(reference.cut(toByteCount: 200))\" is not a member of this topic. Add them first.")
        }
        return id
    }

    private func checkQuota(of user: UserID) async throws(Problem) {
        let count = try await records.call(CountCall(.topic, ownedBy: user.scope)).count
        guard count < Self.perUserLimit else { throw .quota("topics", limit: Self.perUserLimit) }
    }

    private static func notFound(_ reference: String) -> Problem {
        .notFound("topic", reference, cure: "Check the name, and that the token may use it.")
    }
}
