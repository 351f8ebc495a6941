import TocsinModel
import TocsinReplication
import TocsinUnicode

extension Role: WireCodable {}

/// A user's role in a team, and so in all of its topics.
package struct TeamMembership: FieldCodable {
    package var role = Role.reader
    /// The user has been a member without a break since then.
    package var since = Stamp.zero
    /// It follows the user's groups at the provider of single sign-on.
    package var isFromGroup = false

    package init() {}

    package init(role: Role, since: Stamp, isFromGroup: Bool) {
        self.role = role
        self.since = since
        self.isFromGroup = isFromGroup
    }

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&role)
        try coder(&since)
        try coder(&isFromGroup)
    }
}

/// Says which team a topic belongs to.
package struct TeamTopic: FieldCodable {
    package var team = TeamID(Scope.cluster)
    /// The record outlives its topic, and so does not hold the name itself.
    package var nameHash = ""

    package init() {}

    package init(team: TeamID, name: Name) {
        self.team = team
        nameHash = Self.hash(of: name)
    }

    package static func hash(of name: Name) -> String {
        Base62.digits(from: derivedHash("team topic", Array(name.folded.utf8)), count: 15)
    }

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&team)
        try coder(&nameHash)
    }
}

/// The role that a group at the provider of single sign-on has in a team.
package struct StoredGroup: FieldCodable {
    package var name = ""
    package var role = Role.reader

    package init() {}

    package init(name: String, role: Role) {
        self.name = name
        self.role = role
    }

    /// Groups' names are compared exactly, since a provider may have two that differ only in letter case.
    package static func hash(of name: String) -> String {
        Base62.digits(from: derivedHash("group", Array(name.utf8)), count: 15)
    }

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&name)
        try coder(&role)
    }
}

/// The groups that the provider last said a user is in.
package struct ProviderGroups: FieldCodable {
    /// Sorted.
    package var hashes: [String] = []
    /// When the provider said so.
    package var asOf: UnixMilliseconds = 0

    package init() {}

    package init(hashes: [String], asOf: UnixMilliseconds) {
        self.hashes = hashes
        self.asOf = asOf
    }

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&hashes)
        try coder(&asOf)
    }
}
