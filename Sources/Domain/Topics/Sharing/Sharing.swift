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
    /// These three limits count shares, and not the topics of a user's teams.
    static let topicsPerMemberLimit = 2000
    /// One owner cannot use up the room that a member has for others' topics.
    static let topicsOfOneOwnerLimit = 1000
    /// A cursor has a part for each owner whose topics its user can see.
    static let ownersPerMemberLimit = 100
    /// Users whose topics are remembered, and members who are remembered for their topics.
    nonisolated static let cacheLimit = 200_000

    /// Told of each user whose `UserTopics` may have changed.
    package let userChanges = Observers<UserID>()
    /// Told of each topic whose members may have changed.
    package let topicChanges = Observers<TopicID>()

    /// Who has a part in one topic.
    private struct Parties {
        let team: TeamID?
        /// Everybody who has had a membership.
        var users: Set<UserID>
    }

    let teams: Teams
    let teamTopics: TeamTopics

    private let records: Records
    private let users: Users
    private var knownParties = BoundedCache<TopicID, Parties>(limit: cacheLimit) {
        1 + min($0.users.count, cacheLimit / 8)
    }
    private var cache = BoundedCache<UserID, UserTopics>(limit: cacheLimit) { 1 + $0.memberships.count / 16 }

    package init(records: Records, users: Users, teams: Teams) {
        self.records = records
        self.users = users
        self.teams = teams
        teamTopics = TeamTopics(records: records)
        records.observe(Kinds.membership) { commit in
            self.knownParties.update(commit.name) { $0.users.insert(commit.owner) }
            self.changed(users: [commit.owner], topics: [commit.name])
        }
        records.observe(Kinds.memberSubscription) { self.changed(users: [$0.owner], topics: [$0.name]) }
        records.observe(Kinds.alias) { self.changed(users: [$0.owner], topics: []) }
        records.observe(Kinds.opening) { self.changed(users: [$0.owner], topics: []) }
        records.observe(Kinds.directoryDeletion) { self.deleted($0.owner) }

        records.observe(Kinds.teamMember) { commit in
            let topics = self.teamTopics.live(of: commit.name).map(\.id)
            for topic in topics { self.knownParties.update(topic) { $0.users.insert(commit.owner) } }
            self.changed(users: [commit.owner], topics: topics)
        }
        records.observe(Kinds.team) { self.teamChanged($0.owner) }
        records.observe(Kinds.teamTopic) { self.ownerChanged(of: $0.name, from: $0.formerValue?.team) }
        records.observe(Kinds.teamTopicDeletion) { self.ownerChanged(of: $0.name, from: nil) }
        records.observe(Kinds.gift) { self.changed(users: [$0.owner], topics: [$0.name]) }
    }

    package var blocks: Blocks { Blocks(records: records, users: users) }

    package func topics(of user: UserID) -> UserTopics {
        if let known = cache[user] { return known }
        let topics = UserTopics(of: user, in: records, teamTopics: teamTopics)
        cache[user] = topics
        return topics
    }

    /// The team that owns a topic: the one that made it, or the one that it was given to.
    package func team(of topic: TopicID) -> TeamID? { parties(of: topic).team }

    /// The person who owns a topic. Nil for a team's.
    package func personalOwner(of topic: TopicID) -> UserID? { team(of: topic) == nil ? topic.owner : nil }

    /// Nil when the user may not see the topic.
    package func role(of user: UserID, in topic: TopicID) -> Role? { topics(of: user).role(in: topic) }

    /// Without the owner, and in no particular order.
    package func memberships(of topic: TopicID) -> [(user: UserID, membership: Membership)] {
        candidates(of: topic).compactMap { user in topics(of: user).memberships[topic].map { (user, $0) } }
    }

    /// A team's topic counts as shared.
    package func hasEverBeenShared(_ topic: TopicID) -> Bool {
        let parties = parties(of: topic)
        return parties.team != nil || !parties.users.isEmpty
    }

    /// With the owner, if that is a person.
    func members(of topic: TopicID) -> [Member] {
        let owner = personalOwner(of: topic).flatMap { member($0, as: .manager, in: topic) }
        let others = memberships(of: topic).map { member($0.user, as: $0.membership.role, in: topic) }
        return ([owner] + others).compactMap(\.self)
    }

    func grant(_ role: Role, to reference: String, in topic: TopicID, by author: Author, copies: CopyCount)
        async throws(Problem) -> Member
    {
        let (id, user) = try users.find(reference)
        guard !topics(of: id).owns(topic) else { throw Self.ownerIsFixed }
        let current = topics(of: id).memberships[topic]
        if current == nil {
            try users.requireTrusted(reference, asNameOf: id)
            try requireWelcome(topic, from: author, to: id)
            try Self.checkQuota(of: user, in: topics(of: id).memberships.filter(\.value.isShared).keys + [topic])
        }
        let key = Kinds.membership.key(id, topic)
        let earlier = records[
            [key.address, Kinds.memberSubscription.key(id, topic).address, Kinds.opening.key(id, topic).address]]
        let stamp = records.nextStamp(above: earlier.versions.max()?.stamp)
        let membership = StoredMembership(
            role: role, since: earlier[key]?.value?.since ?? stamp, needsOpening: current?.isUnopened ?? true)
        try await records.write([key.write(membership, at: stamp)], by: author, copies: copies)
        return member(id, as: self.role(of: id, in: topic) ?? role, in: topic)
            ?? Member(userId: user.id, name: user.name, role: role)
    }

    /// Somebody who leaves by themselves cannot be added again until they allow it.
    func revoke(_ user: UserID, from topic: TopicID, by author: Author, copies: CopyCount) async throws(Problem) {
        guard !topics(of: user).owns(topic) else { throw Self.ownerIsFixed }
        if let membership = topics(of: user).memberships[topic], !membership.isShared {
            throw .invalid(
                "member",
                "A team's members are in all its topics. Leave the team or be removed from it, or else unsubscribe.")
        }
        var writes = [revocation(of: user, from: topic)]
        if author == .user(user) { writes.append(departure(true, of: user, from: topic)) }
        try await records.write(writes, by: author, copies: copies)
    }

    /// Notes that a member has opened a topic, which passes their quiet hours from then on.
    package func noteOpening(of topic: TopicID, by user: UserID) async {
        guard let membership = topics(of: user).memberships[topic], membership.isUnopened else { return }
        let write = Kinds.opening.key(user, topic).write((), at: records.nextStamp(above: membership.since))
        // A failure must not stop a read or an answer, and the next one tries again.
        try? await records.write([write], by: .user(user))
    }

    /// Lets somebody share topics with the user again, also those that they manage and the user has left. It brings
    /// back no topic, and is no error if nothing was refused.
    package func unblock(_ reference: String, for account: AccountAccess, copies: CopyCount) async throws(Problem) {
        let other = try users.find(reference).id
        let left = records.rows(Kinds.departure, of: account.user).filter {
            $0.value && role(of: other, in: $0.name) == .manager
        }
        var writes = left.map { departure(false, of: account.user, from: $0.name) }
        if blocks.isBlocked(other, by: account.user) { writes.append(blocks.write(false, of: other, by: account.user)) }
        try await records.write(writes, by: account.author, copies: copies)
    }

    /// The user leaves all of another's topics. From then on they cannot be added to those, or by that person to any.
    package func block(_ reference: String, for account: AccountAccess, copies: CopyCount) async throws(Problem)
        -> Person
    {
        let (id, other) = try users.find(reference)
        let block = try blocks.write(blocking: id, by: account.user)
        let left = topics(of: account.user).memberships.keys.filter { personalOwner(of: $0) == id }.sorted()
        let writes = [block] + left.map { revocation(of: account.user, from: $0) }
        try await records.write(writes, by: account.author, copies: copies)
        return Person(id: other.id, name: other.name)
    }

    private func revocation(of user: UserID, from topic: TopicID) -> RecordWrite {
        let key = Kinds.membership.key(user, topic)
        return key.write(nil, at: records.nextStamp(above: records.stamp(of: key)))
    }

    private func departure(_ lasts: Bool, of user: UserID, from topic: TopicID) -> RecordWrite {
        let key = Kinds.departure.key(user, topic)
        return key.write(lasts, at: records.nextStamp(above: records.stamp(of: key)))
    }

    private func member(_ id: UserID, as role: Role, in topic: TopicID) -> Member? {
        guard let user = users[id] else { return nil }
        var member = Member(userId: user.id, name: user.name, role: role)
        let membership = topics(of: id).memberships[topic]
        if membership?.isFromTeam == true { member.fromTeam = true }
        if membership?.isUnopened == true { member.unopened = true }
        return member
    }

    private func requireWelcome(_ topic: TopicID, from author: Author, to user: UserID) throws(Problem) {
        guard records[Kinds.departure.key(user, topic)]?.value != true else {
            throw Problem(
                status: 403, code: "share_refused",
                detail: "That user has left this topic. They can be added again once they have unblocked you.")
        }
        var senders = [personalOwner(of: topic)].compactMap(\.self)
        if case .user(let manager) = author { senders.append(manager) }
        guard senders.contains(where: { blocks.isBlocked($0, by: user) }) else { return }
        throw Problem(
            status: 403, code: "share_refused",
            detail: "That user takes no topics from you or from this topic's owner. Only they can change that.")
    }

    func setSubscription(_ subscription: Switch, of user: UserID, to topic: TopicID, copies: CopyCount)
        async throws(Problem)
    {
        let stamp = records.nextStamp(above: topics(of: user).latest?.stamp)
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
    package func candidates(of topic: TopicID) -> Set<UserID> { parties(of: topic).users }

    private func parties(of topic: TopicID) -> Parties {
        if let known = knownParties[topic] { return known }
        // A topic that a team is about to make has no record yet.
        let maker = TeamID(topic.scope)
        let team = teamTopics[topic]?.team ?? (teams.name(of: maker) == nil ? nil : maker)
        let shared = records.rows(Kinds.membership, withTerm: topic.description).map(\.owner)
        let found = Parties(team: team, users: Set(shared + (team.map(teams.candidates) ?? [])))
        knownParties[topic] = found
        return found
    }

    private func ownerChanged(of topic: TopicID, from former: TeamID?) {
        knownParties.remove(topic)
        let owners = [topic.owner] + [team(of: topic), former].compactMap { $0?.owner }
        let users = candidates(of: topic).union(owners + (former.map(teams.candidates) ?? []))
        changed(users: users.sorted(), topics: [topic])
    }

    /// For a team that has been made or deleted.
    private func teamChanged(_ team: TeamID) {
        let topics = Set(records.rows(Kinds.teamTopic, withTerm: Lookups.term(ofTopicOf: team)).map(\.name)).sorted()
        var users = Set(teams.candidates(of: team) + [team.owner] + topics.map(\.owner))
        for topic in topics {
            knownParties.remove(topic)
            users.formUnion(records.rows(Kinds.membership, withTerm: topic.description).map(\.owner))
        }
        changed(users: users.sorted(), topics: topics)
    }

    /// A deleted user's own memberships can no longer be read, so only the topics that were asked about are told of.
    private func deleted(_ scope: Scope) {
        let user = UserID(scope)
        let isUser = scope == user.scope
        let term = isUser ? user.description : TopicID(scope).description
        let members = records.rows(Kinds.membership, withTerm: term).map(\.owner)

        let left = isUser ? knownParties.keys { $0.users.contains(user) }.sorted() : []
        for topic in left { knownParties.update(topic) { $0.users.remove(user) } }
        if isUser { teamChanged(TeamID(scope)) }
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
        let byOwner = Dictionary(grouping: topics, by: \.owner)
        guard
            topics.count > topicsPerMemberLimit || byOwner.count > ownersPerMemberLimit
                || byOwner.values.contains(where: { $0.count > topicsOfOneOwnerLimit })
        else { return }
        throw Problem(
            status: 403, code: "quota_exceeded",
            detail: "A user may be a member of \(topicsPerMemberLimit) topics, of at most \(ownersPerMemberLimit) "
                + "owners, and of \(topicsOfOneOwnerLimit) of any one owner's. \"\(user.name)\" must leave some first.")
    }

    private static let ownerIsFixed = Problem.invalid("member", "A topic's owner is always one of its managers.")
}
