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
        Set(records.rows(Kinds.teamMember, withTerm: team.description).map(\.owner)).sorted().compactMap { user in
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
        guard caller.topics == nil else { throw .forbidden("A token that is limited to some topics cannot use teams.") }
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

    /// Making a team twice gives the same team.
    package func create(name typed: String, by _: Operator, copies: CopyCount) async throws(Problem) -> TeamAccess {
        let name = try Name(typed, of: "team")
        guard !name.folded.contains(":"), TeamID(name.folded) == nil else {
            throw .invalid("name", "A team's name cannot have a colon, as in TEAM:TOPIC, or look like a team's id.")
        }
        let id = try records.requireSoundReads { currentID(for: name) }
        let text = self.name(of: id) ?? name.text
        try await records.write(
            [Kinds.team.key(id).write(text, at: records.nextStamp())], by: .operator, copies: copies)
        return TeamAccess(id: id, name: text, role: .manager, author: .operator)
    }

    /// Adds a member, or changes their role.
    package func grant(_ role: Role, to reference: String, in team: TeamAccess, copies: CopyCount)
        async throws(Problem) -> Member
    {
        try team.require(.manager)
        let (id, user) = try users.find(reference)
        let key = Kinds.teamMember.key(id, team.id)
        let earlier = records[key]?.value
        if earlier == nil {
            try users.requireTrusted(reference, asNameOf: id)
            guard teams(of: id).count < Self.perUserLimit else { throw .quota("teams", limit: Self.perUserLimit) }
        }
        let stamp = records.nextStamp(above: records.stamp(of: key))
        let membership = StoredMembership(role: role, since: earlier?.since ?? stamp)
        try await records.write([key.write(membership, at: stamp)], by: team.author, copies: copies)
        return Member(userId: user.id, name: user.name, role: role)
    }

    /// A manager may remove anybody, and anybody may leave.
    package func revoke(_ reference: String, from team: TeamAccess, copies: CopyCount) async throws(Problem) {
        let id = try users.find(reference).id
        if team.author != .user(id) { try team.require(.manager) }
        let key = Kinds.teamMember.key(id, team.id)
        let write = key.write(nil, at: records.nextStamp(above: records.stamp(of: key)))
        try await records.write([write], by: team.author, copies: copies)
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

    private static func notFound(_ reference: String) -> Problem {
        .notFound("team", reference, cure: "Check the name, and that you are one of its members.")
    }
}
