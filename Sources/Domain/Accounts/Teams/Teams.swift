import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// Teams and their members. They are in the directory, so every node knows them without asking.
@CoreActor
package final class Teams {
    static let perUserLimit = 50

    /// Told of each team whose members may have changed, or that has been made or deleted.
    package let changes = Observers<TeamID>()

    private let records: Records
    private let users: Users

    package init(records: Records, users: Users) {
        self.records = records
        self.users = users
        records.observe(Kinds.team) { self.changes.tell($0.owner) }
        records.observe(Kinds.teamMember) { self.changes.tell($0.name) }
        records.observe(Kinds.directoryDeletion) { commit in
            let team = TeamID(commit.owner)
            if team.scope == commit.owner, !self.candidates(of: team).isEmpty { self.changes.tell(team) }
        }
    }

    package var groups: TeamGroups { TeamGroups(records: records) }

    /// All teams for the operator, and their own for a user.
    package func all(for principal: Principal) throws(Problem) -> [Team] {
        guard case .user(let caller) = principal else {
            return all.map { Team(id: $0.description, name: name(of: $0) ?? "") }
        }
        try caller.require(.read)
        guard caller.topics == nil else { throw Self.limitedToken }
        return teams(of: caller.user).map {
            Team(id: $0.description, name: name(of: $0) ?? "", role: role(of: caller.user, in: $0))
        }
    }

    package func listMembers(of team: TeamAccess) -> [Member] {
        members(of: team.id).compactMap { id, role in
            guard let user = users[id] else { return nil }
            var member = Member(userId: user.id, name: user.name, role: role)
            if records[Kinds.teamMember.key(id, team.id)]?.value?.isFromGroup == true { member.fromGroup = true }
            return member
        }
    }

    /// Everybody who has had a membership of a team, sorted by id.
    package func candidates(of team: TeamID) -> [UserID] {
        Set(records.rows(Kinds.teamMember, withTerm: team.description).map(\.owner)).sorted()
    }

    /// Every team, sorted by id.
    package var all: [TeamID] {
        Set(records.rows(Kinds.team, withTerm: Lookups.everyTeam).map(\.owner)).filter { name(of: $0) != nil }.sorted()
    }

    /// Nil for a team that has been deleted, or never was.
    package func name(of team: TeamID) -> String? { records[Kinds.team.key(team)]?.value }

    package func role(of user: UserID, in team: TeamID) -> Role? {
        name(of: team) == nil ? nil : records[Kinds.teamMember.key(user, team)]?.value?.role
    }

    /// Sorted by id. Disabled users are among them.
    package func members(of team: TeamID) -> [(user: UserID, role: Role)] {
        candidates(of: team).compactMap { user in
            role(of: user, in: team).map { (user, $0) }
        }
    }

    /// Sorted by id.
    package func teams(of user: UserID) -> [TeamID] {
        records.rows(Kinds.teamMember, of: user).filter { $0.value != nil && name(of: $0.name) != nil }.map(\.name)
    }

    /// Finds one of the caller's teams by id or by name. A team of which they are no member is not found.
    ///
    /// A token that may only read passes for a `reader`, so a change that any member may make must also ask for the
    /// permission `manage`.
    package func find(_ reference: String, for caller: Caller, needing needed: Role) throws(Problem) -> TeamAccess {
        try caller.require(needed == .reader ? .read : .manage)
        guard caller.topics == nil else { throw Self.limitedToken }
        guard let (id, name) = lookUp(reference), let role = role(of: caller.user, in: id) else {
            throw Self.notFound(reference)
        }
        let access = TeamAccess(id: id, name: name, role: role, author: caller.author)
        try access.require(needed)
        return access
    }

    package func find(_ reference: String, for _: Operator) throws(Problem) -> TeamAccess {
        guard let (id, name) = lookUp(reference) else { throw Self.notFound(reference) }
        return TeamAccess(id: id, name: name, role: .manager, author: .operator)
    }

    /// The operator may do what any team's manager may.
    package func find(_ reference: String, for principal: Principal, needing needed: Role) throws(Problem) -> TeamAccess
    {
        switch principal {
        case .operator(let proof): try find(reference, for: proof)
        case .user(let caller): try find(reference, for: caller, needing: needed)
        }
    }

    package nonisolated static func checkedName(_ typed: String) throws(Problem) -> Name {
        let name = try Name(typed, of: "team")
        guard !name.folded.contains(":"), TeamID(name.folded) == nil else {
            throw .invalid("name", "A team's name cannot have a colon, as in TEAM:TOPIC, or look like a team's id.")
        }
        return name
    }

    /// Making a team twice gives the same team.
    package func create(name typed: String, by _: Operator, copies: CopyCount) async throws(Problem) -> TeamAccess {
        let name = try Self.checkedName(typed)
        let id = try records.requireSoundReads { currentID(for: name) }
        let text = self.name(of: id) ?? name.text
        try await records.write(
            [Kinds.team.key(id).write(text, at: records.nextStamp())], by: .operator, copies: copies)
        return TeamAccess(id: id, name: text, role: .manager, author: .operator)
    }

    /// Adds a member, or changes their role. A dry run refuses what a real one would, and writes nothing.
    package func grant(
        _ role: Role, to reference: String, in team: TeamAccess, isDryRun: Bool = false, copies: CopyCount
    )
        async throws(Problem) -> Member
    {
        try team.require(.manager)
        let (id, user) = try users.find(reference)
        let key = Kinds.teamMember.key(id, team.id)
        let earlier = records[key]?.value
        if earlier == nil {
            try users.requireTrusted(reference, asNameOf: id)
            try requireWelcome(from: team.author, to: id)
            guard teams(of: id).count < Self.perUserLimit else {
                throw Problem(
                    status: 403, code: "quota_exceeded",
                    detail: "A user may be in \(Self.perUserLimit) teams. \"\(user.name)\" must leave one first.")
            }
        }
        let stamp = records.nextStamp(above: records.stamp(of: key))
        let membership = TeamMembership(role: role, since: earlier?.since ?? stamp, isFromGroup: false)
        if !isDryRun { try await records.write([key.write(membership, at: stamp)], by: team.author, copies: copies) }
        return Member(userId: user.id, name: user.name, role: role)
    }

    /// A manager may remove anybody, and anybody may leave.
    package func revoke(_ reference: String, from team: TeamAccess, isDryRun: Bool = false, copies: CopyCount)
        async throws(Problem)
    {
        let id = try users.find(reference).id
        if team.author != .user(id) { try team.require(.manager) }
        guard groups.role(of: id, in: team.id) == nil else {
            throw Problem(
                status: 409, code: "member_by_group",
                detail: "That user is in one of this team's groups, which would add them again. Take them out of the "
                    + "group at the provider, or have the operator disable them.")
        }
        let key = Kinds.teamMember.key(id, team.id)
        guard records.has(key) else { throw .notFound("member", reference) }
        guard !isDryRun else { return }
        let write = key.write(nil, at: records.nextStamp(above: records.stamp(of: key)))
        try await records.write([write], by: team.author, copies: copies)
    }

    /// The id of a team that a setting of the server names.
    package func id(of reference: String) -> TeamID? { lookUp(reference)?.id }

    private func requireWelcome(from author: Author, to user: UserID) throws(Problem) {
        guard case .user(let manager) = author, records[Kinds.block.key(user, manager.description)]?.value == true
        else { return }
        throw Problem(
            status: 403, code: "share_refused", detail: "That user takes no topics from you. Only they can change that."
        )
    }

    private func lookUp(_ reference: String) -> (id: TeamID, name: String)? {
        guard let id = TeamID(reference) ?? (try? Name(reference, of: "team")).map(currentID) else { return nil }
        return name(of: id).map { (id, $0) }
    }

    /// The id of the name's first generation that has not been deleted.
    private func currentID(for name: Name) -> TeamID {
        var generation = 0
        while true {
            let id = TeamID(name: name, generation: generation)
            if !records.has(Kinds.directoryDeletion.key(id.scope)) { return id }
            generation += 1
        }
    }

    private static let limitedToken = Problem.forbidden("A token that is limited to some topics cannot use teams.")

    private static func notFound(_ reference: String) -> Problem {
        .notFound("team", reference, cure: "Check the name, and that you are one of its members.")
    }
}
