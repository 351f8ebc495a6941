import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Keeps teams' members in step with their groups at the provider of single sign-on.
///
/// A membership that a manager has given is left alone, whatever the user's groups are.
@CoreActor
package struct TeamGroups {
    package nonisolated static let perTeamLimit = 100
    nonisolated static let nameByteLimit = 1024
    static let writeRecordLimit = 500

    let records: Records

    package func all(of team: TeamAccess) -> [TeamGroup] {
        records.rows(Kinds.teamGroup, of: team.id).compactMap(\.value).map { TeamGroup(name: $0.name, role: $0.role) }
    }

    package nonisolated static func check(name: String) throws(Problem) {
        guard (1...nameByteLimit).contains(name.utf8.count) else {
            throw .invalid("name", "The name of a group must have from 1 to \(nameByteLimit) bytes.")
        }
    }

    /// Gives the people of a group a role, or for nil takes it away. It applies at once to all who have signed in.
    package func set(_ role: Role?, ofGroup name: String, in team: TeamAccess, copies: CopyCount) async throws(Problem)
    {
        try team.require(.manager)
        try Self.check(name: name)
        let hash = StoredGroup.hash(of: name)
        let key = Kinds.teamGroup.key(team.id, hash)
        if role == nil, !records.has(key) { throw .notFound("group", name, cure: "Letter case counts.") }
        if role != nil, records[key]?.value == nil, all(of: team).count >= Self.perTeamLimit {
            throw .teamQuota("groups", limit: Self.perTeamLimit)
        }
        let write = key.write(
            role.map { StoredGroup(name: name, role: $0) }, at: records.nextStamp(above: records.stamp(of: key)))
        try await records.write([write], by: team.author, copies: copies)

        let rows = records.rows(Kinds.providerGroups, withTerm: Lookups.term(ofGroupMember: hash))
        let users = Set(rows.map(\.owner)).sorted()
        for start in stride(from: 0, to: users.count, by: Self.writeRecordLimit) {
            let writes = users[start...].prefix(Self.writeRecordLimit).compactMap {
                adjustment(of: $0, in: team.id, to: self.role(of: $0, in: team.id))
            }
            try await records.write(writes, by: team.author, copies: copies)
        }
    }

    /// The highest role that the user's groups give.
    func role(of user: UserID, in team: TeamID) -> Role? {
        role(ofGroups: records[Kinds.providerGroups.key(user)]?.value.hashes ?? [], in: team)
    }

    /// Takes in what a token says of its user's groups, unless a later token has said otherwise.
    ///
    /// - Parameter isThorough: Goes through the user's teams even if the groups are the same. That mends what a change
    ///   of a team's groups has missed, because it was made at the same time at another node.
    func follow(_ identity: Identity, as user: UserID, isThorough: Bool) async throws(Problem) {
        guard let hashes = identity.groupHashes else { return }
        let key = Kinds.providerGroups.key(user)
        let known = records[key]?.value ?? ProviderGroups()
        guard identity.issuedAt >= known.asOf, isThorough || hashes != known.hashes else { return }
        var writes = try records.requireSoundReads {
            let named = hashes.flatMap { records.rows(Kinds.teamGroup, withTerm: $0).map(\.owner) }
            return Set(named + records.rows(Kinds.teamMember, of: user).map(\.name)).sorted().compactMap {
                adjustment(of: user, in: $0, to: role(ofGroups: hashes, in: $0))
            }
        }
        if hashes != known.hashes {
            let groups = ProviderGroups(hashes: hashes, asOf: identity.issuedAt)
            writes.append(key.write(groups, at: records.nextStamp(above: records.stamp(of: key))))
        }
        try await records.write(writes, by: .system)
    }

    private func role(ofGroups hashes: [String], in team: TeamID) -> Role? {
        records.rows(Kinds.teamGroup, of: team).filter { hashes.contains($0.name) }.compactMap(\.value?.role).max()
    }

    /// Nil if nothing is to change.
    private func adjustment(of user: UserID, in team: TeamID, to role: Role?) -> RecordWrite? {
        let key = Kinds.teamMember.key(user, team)
        let earlier = records[key]?.value
        guard earlier?.isFromGroup != false, earlier?.role != role else { return nil }
        let stamp = records.nextStamp(above: records.stamp(of: key))
        return key.write(
            role.map { TeamMembership(role: $0, since: earlier?.since ?? stamp, isFromGroup: true) }, at: stamp)
    }
}
