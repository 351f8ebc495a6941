import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// Topics' members, and users' aliases. They are in the directory, so every node knows them without asking.
@CoreActor
package final class Sharing {
    static let topicsPerMemberLimit = 1000
    /// A cursor has a part for each owner whose topics its user can see.
    static let ownersPerMemberLimit = 100
    /// Users whose topics are remembered, and members who are remembered for their topics.
    nonisolated static let cacheLimit = 200_000

    /// Told of each user whose `UserTopics` may have changed.
    package let userChanges = Observers<UserID>()
    /// Told of each topic whose members may have changed.
    package let topicChanges = Observers<TopicID>()

    private let records: Records
    private let users: Users
    private var knownCandidates = BoundedCache<TopicID, Set<UserID>>(limit: cacheLimit) {
        1 + min($0.count, cacheLimit / 8)
    }
    private var cache = BoundedCache<UserID, UserTopics>(limit: cacheLimit)

    package init(records: Records, users: Users) {
        self.records = records
        self.users = users
        records.observe(Kinds.membership) { commit in
            self.knownCandidates.update(commit.name) { $0.insert(commit.owner) }
            self.changed(users: [commit.owner], topics: [commit.name])
        }
        records.observe(Kinds.memberSubscription) { self.changed(users: [$0.owner], topics: [$0.name]) }
        records.observe(Kinds.alias) { self.changed(users: [$0.owner], topics: []) }
        records.observe(Kinds.directoryDeletion) { self.deleted($0.owner) }
    }

    package var blocks: Blocks { Blocks(records: records, users: users) }

    package func topics(of user: UserID) -> UserTopics {
        if let known = cache[user] { return known }
        let topics = UserTopics(of: user, in: records)
        cache[user] = topics
        return topics
    }

    /// The team that owns a topic: the one that made it, or the one that it was given to.
    package func team(of topic: TopicID) -> TeamID? {
        if let given = records[Kinds.gift.key(topic)]?.value { return given }
        let maker = TeamID(topic.scope)
        return records.has(Kinds.team.key(maker)) ? maker : nil
    }

    /// Nil when the user may not see the topic.
    package func role(of user: UserID, in topic: TopicID) -> Role? {
        user == topic.owner ? .manager : topics(of: user).memberships[topic]?.role
    }

    /// Without the owner, and in no particular order.
    package func memberships(of topic: TopicID) -> [(user: UserID, membership: Membership)] {
        candidates(of: topic).compactMap { user in topics(of: user).memberships[topic].map { (user, $0) } }
    }

    package func hasEverBeenShared(_ topic: TopicID) -> Bool { !candidates(of: topic).isEmpty }

    /// With the owner.
    func members(of topic: TopicID) -> [Member] {
        ([(topic.owner, Role.manager)] + memberships(of: topic).map { ($0.user, $0.membership.role) })
            .compactMap { id, role in users[id].map { Member(userId: $0.id, name: $0.name, role: role) } }
    }

    func grant(_ role: Role, to reference: String, in topic: TopicID, by author: Author, copies: CopyCount)
        async throws(Problem) -> Member
    {
        let (id, user) = try users.find(reference)
        guard id != topic.owner else { throw Self.ownerIsFixed }
        let memberships = topics(of: id).memberships
        if memberships[topic] == nil {
            try users.requireTrusted(reference, asNameOf: id)
            try requireWelcome(topic, from: author, to: id)
            try Self.checkQuota(of: user, in: Array(memberships.keys) + [topic])
        }
        let key = Kinds.membership.key(id, topic)
        let earlier = records[[key.address, Kinds.memberSubscription.key(id, topic).address]]
        let stamp = records.nextStamp(above: earlier.versions.max()?.stamp)
        let membership = StoredMembership(role: role, since: memberships[topic]?.since ?? stamp)
        try await records.write([key.write(membership, at: stamp)], by: author, copies: copies)
        return Member(userId: user.id, name: user.name, role: role)
    }

    func revoke(_ user: UserID, from topic: TopicID, by author: Author, copies: CopyCount) async throws(Problem) {
        guard user != topic.owner else { throw Self.ownerIsFixed }
        try await records.write([revocation(of: user, from: topic)], by: author, copies: copies)
    }

    /// The user leaves all of another's topics. From then on they cannot be added to those, or by that person to any.
    package func block(_ reference: String, for account: AccountAccess, copies: CopyCount) async throws(Problem)
        -> Person
    {
        let (id, other) = try users.find(reference)
        let block = try blocks.write(blocking: id, by: account.user)
        let left = topics(of: account.user).memberships.keys.filter { $0.owner == id }.sorted()
        let writes = [block] + left.map { revocation(of: account.user, from: $0) }
        try await records.write(writes, by: account.author, copies: copies)
        return Person(id: other.id, name: other.name)
    }

    private func revocation(of user: UserID, from topic: TopicID) -> RecordWrite {
        let key = Kinds.membership.key(user, topic)
        return key.write(nil, at: records.nextStamp(above: records.stamp(of: key)))
    }

    private func requireWelcome(_ topic: TopicID, from author: Author, to user: UserID) throws(Problem) {
        var senders = [topic.owner]
        if case .user(let manager) = author { senders.append(manager) }
        guard senders.contains(where: { blocks.isBlocked($0, by: user) }) else { return }
        throw Problem(
            status: 403, code: "share_refused",
            detail: "That user takes no topics from you or from this topic's owner. Only they can change that.")
    }

    func setSubscription(_ subscription: Switch, of user: UserID, to topic: TopicID, copies: CopyCount)
        async throws(Problem)
    {
        let stamp = records.nextStamp(above: records.stamp(of: Kinds.membership.key(user, topic)))
        let write = Kinds.memberSubscription.key(user, topic).write(subscription, at: stamp)
        try await records.write([write], by: .user(user), copies: copies)
    }

    /// Gives a topic a name of the user's own, which another topic may have had. Nil takes it away.
    func setAlias(_ name: Name?, of topic: TopicID, for user: UserID, copies: CopyCount) async throws(Problem) {
        let former = topics(of: user).aliases[topic].flatMap { try? Name($0, of: "topic") }
        let others = Set([name, former].compactMap(\.self).flatMap { topics(called: $0, by: user) }).subtracting([topic]
        )
        let writes = others.map { aliasWrite(nil, of: $0, for: user) } + [aliasWrite(name?.text, of: topic, for: user)]
        try await records.write(writes, by: .user(user), copies: copies)
    }

    package func removeAlias(_ typed: String, of account: AccountAccess, copies: CopyCount) async throws(Problem) {
        let topics = topics(called: try Name(typed, of: "topic"), by: account.user)
        guard !topics.isEmpty else { throw .notFound("alias", typed) }
        try await records.write(
            topics.map { aliasWrite(nil, of: $0, for: account.user) }, by: account.author, copies: copies)
    }

    /// Everybody who has had a membership of a topic.
    package func candidates(of topic: TopicID) -> Set<UserID> {
        if let known = knownCandidates[topic] { return known }
        let found = Set(records.rows(Kinds.membership, withTerm: topic.description).map(\.owner))
        knownCandidates[topic] = found
        return found
    }

    /// A deleted user's own memberships can no longer be read, so only the topics that were asked about are told of.
    private func deleted(_ scope: Scope) {
        let user = UserID(scope)
        let isUser = scope == user.scope
        let term = isUser ? user.description : TopicID(scope).description
        let members = records.rows(Kinds.membership, withTerm: term).map(\.owner)

        let left = isUser ? knownCandidates.keys { $0.contains(user) }.sorted() : []
        for topic in left { knownCandidates.update(topic) { $0.remove(user) } }
        changed(users: Set(members + [user]).sorted(), topics: left)
    }

    private func changed(users: [UserID], topics: [TopicID]) {
        for user in users { cache.remove(user) }
        for user in users { userChanges.tell(user) }
        for topic in topics { topicChanges.tell(topic) }
    }

    private func topics(called name: Name, by user: UserID) -> [TopicID] {
        records.rows(Kinds.alias, of: user).filter { $0.value?.folded.withoutOuterSpaces == name.folded }.map(\.name)
    }

    private func aliasWrite(_ text: String?, of topic: TopicID, for user: UserID) -> RecordWrite {
        let key = Kinds.alias.key(user, topic)
        return key.write(text, at: records.nextStamp(above: records.stamp(of: key)))
    }

    private static func checkQuota(of user: User, in topics: [TopicID]) throws(Problem) {
        guard topics.count > topicsPerMemberLimit || Set(topics.map(\.owner)).count > ownersPerMemberLimit else {
            return
        }
        throw Problem(
            status: 403, code: "quota_exceeded",
            detail: "A user may be a member of \(topicsPerMemberLimit) topics, of at most \(ownersPerMemberLimit) "
                + "owners. \"\(user.name)\" must leave some first.")
    }

    private static let ownerIsFixed = Problem.invalid("member", "A topic's owner is always one of its managers.")
}
