import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// Topics' members, and users' aliases. They are in the directory, so every node knows them without asking.
@CoreActor
package final class Sharing {
    static let topicsPerMemberLimit = 1000
    /// A cursor has a part for each owner whose topics its user can see.
    static let ownersPerMemberLimit = 100
    /// Standings that are remembered. The memory is emptied when it is full.
    static let cacheLimit = 200_000

    private let records: Records
    private let users: Users
    /// Everybody who has had a membership of each topic.
    private var candidates: [TopicID: Set<UserID>] = [:]
    private var standings: [UserID: Standing] = [:]

    init(records: Records, users: Users) {
        self.records = records
        self.users = users
        for record in records.node.replica.registers.records(.membership, of: .directory) {
            _ = directoryChanged(by: record)
        }
    }

    func standing(of user: UserID) -> Standing {
        if let known = standings[user] { return known }
        let standing = Standing(of: user, from: Standing.kinds.flatMap { records.directory($0, of: user) }) { topic in
            RecordKey(.topic, topic.scope).deletions.contains { records[directory: $0] != nil }
        }
        if standings.count >= Self.cacheLimit { standings = [:] }
        standings[user] = standing
        return standing
    }

    /// Nil when the user may not see the topic.
    package func role(of user: UserID, in topic: TopicID) -> Role? {
        user == topic.owner ? .manager : standing(of: user).memberships[topic]?.grant.role
    }

    /// Without the owner, and in no particular order.
    func memberships(of topic: TopicID) -> [(user: UserID, membership: Membership)] {
        candidates[topic]?.compactMap { user in standing(of: user).memberships[topic].map { (user, $0) } } ?? []
    }

    func hasEverBeenShared(_ topic: TopicID) -> Bool { candidates[topic] != nil }

    /// With the owner.
    package func members(of topic: TopicState) -> [Member] {
        ([(topic.id.owner, Role.manager)] + memberships(of: topic.id).map { ($0.user, $0.membership.grant.role) })
            .compactMap { id, role in users[id].map { Member(userId: $0.id, name: $0.name, role: role) } }
    }

    package func grant(_ role: Role, to reference: String, in topic: TopicState, copies: CopyCount)
        async throws(Problem) -> Member
    {
        let (id, user) = try users.find(reference)
        guard id != topic.id.owner else { throw Self.ownerIsFixed }
        let memberships = standing(of: id).memberships
        if memberships[topic.id] == nil { try Self.checkQuota(of: user, in: Array(memberships.keys) + [topic.id]) }
        let key = Self.key(.membership, topic.id, of: id)
        let earlier = [key, Self.key(.memberSubscription, topic.id, of: id)].compactMap {
            records[directory: $0]?.stamp
        }
        let stamp = records.node.nextStamp(above: earlier.max())
        let grant = Membership.Grant(role: role, since: memberships[topic.id]?.grant.since ?? stamp)
        try await records.write([Draft(key: key, stamp: stamp, value: grant.wireBytes)], to: .directory, copies: copies)
        return Member(userId: user.id, name: user.name, role: role)
    }

    /// A manager may remove anybody but the owner, and anybody may leave.
    package func revoke(_ reference: String, from topic: TopicState, by caller: Caller, copies: CopyCount)
        async throws(Problem)
    {
        if (try? users.find(reference).id) != caller.user { try topic.require(.manager) }
        let id = try users.find(reference).id
        guard id != topic.id.owner else { throw Self.ownerIsFixed }
        try await write([Self.key(.membership, topic.id, of: id): []], copies: copies)
    }

    func setSubscription(_ subscription: Switch, of user: UserID, to topic: TopicID, copies: CopyCount)
        async throws(Problem)
    {
        let draft = records.draft(
            Self.key(.memberSubscription, topic, of: user), value: subscription.wireBytes,
            after: records[directory: Self.key(.membership, topic, of: user)])
        try await records.write([draft], to: .directory, copies: copies)
    }

    /// Gives a topic a name of the user's own, which another topic may have had. Nil takes it away.
    func setAlias(_ name: Name?, of topic: TopicID, for user: UserID, copies: CopyCount) async throws(Problem) {
        var values: [RecordKey: [UInt8]] = [:]
        for name in [name, standing(of: user).aliases[topic].flatMap { try? Name($0, of: "topic") }].compactMap(\.self)
        {
            values.merge(aliasRemovals(of: name, for: user)) { first, _ in first }
        }
        values[Self.key(.alias, topic, of: user)] = Array((name?.text ?? "").utf8)
        try await write(values, copies: copies)
    }

    package func removeAlias(_ typed: String, of user: UserID, copies: CopyCount) async throws(Problem) {
        let removals = aliasRemovals(of: try Name(typed, of: "topic"), for: user)
        guard !removals.isEmpty else { throw .notFound("alias", typed) }
        try await write(removals, copies: copies)
    }

    /// Returns the users whose standing the record may have changed, and the topics whose members it may have.
    func directoryChanged(by record: Record) -> (users: Set<UserID>, topics: [TopicID]) {
        let (key, user) = (record.key, UserID(owning: record.key.scope))
        var changed: (users: Set<UserID>, topics: [TopicID]) = ([], [])
        if Standing.kinds.contains(key.kind), let topic = TopicID(key.name) {
            if key.kind == .membership { candidates[topic, default: []].insert(user) }
            changed = ([user], [topic])
        } else if key.kind == .deletion {
            let ended = candidates.keys.filter { key.scope.extent.contains($0.scope) }
            changed.users = Set(ended.flatMap { candidates.removeValue(forKey: $0) ?? [] } + [user])
            if key.scope == user.scope {
                changed.topics = candidates.filter { $0.value.contains(user) }.map(\.key)
                for topic in changed.topics { candidates[topic]?.remove(user) }
            }
        }
        for user in changed.users { standings[user] = nil }
        return changed
    }

    private func aliasRemovals(of name: Name, for user: UserID) -> [RecordKey: [UInt8]] {
        let holders = records.directory(.alias, of: user).filter { $0.text.folded.withoutOuterSpaces == name.folded }
        return Dictionary(uniqueKeysWithValues: holders.map { ($0.key, []) })
    }

    private func write(_ values: [RecordKey: [UInt8]], copies: CopyCount) async throws(Problem) {
        let drafts = values.map { records.draft($0, value: $1, after: records[directory: $0]) }
        try await records.write(drafts, to: .directory, copies: copies)
    }

    private static func key(_ kind: RecordKind, _ topic: TopicID, of user: UserID) -> RecordKey {
        RecordKey(kind, user.scope, topic.description)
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
