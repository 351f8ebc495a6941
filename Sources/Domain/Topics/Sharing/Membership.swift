import TocsinModel
import TocsinRecords
import TocsinReplication

/// A user's place in a topic that is not their own: by a share, by being in the team that owns it, or by both.
package struct Membership: Sendable {
    /// The team that owns a topic.
    package final class Owner: Sendable {
        package let id: TeamID
        package let name: String
        let topicNameHash: String

        init(_ topic: OwnedTopic, named name: String) {
            id = topic.team
            self.name = name
            topicNameHash = topic.nameHash
        }
    }

    package let role: Role
    /// The user has been a member without a break since then. It is zero for one who made the topic and gave it away.
    package let since: Stamp
    package let marks: MarkScope
    /// Nil for a person's topic.
    package let team: Owner?
    /// The topic has been shared with the user by name.
    package let isShared: Bool
    /// The user is in the team that owns the topic.
    package let isFromTeam: Bool
    /// The user has yet to show that they want a topic which was shared with them.
    package let isUnopened: Bool
    /// Whether they have asked for pushes or against them, since they became a member.
    let choice: Switch?

    /// A team's member who has made no choice is left to the topic's escalation steps, if it has any.
    package func subscription(to topic: TopicState) -> Switch {
        choice ?? Switch(isOn: isShared || topic.escalation == nil, since: since)
    }
}

/// What the records that grant or end one membership say together.
package struct MembershipHistory: Sendable {
    /// The sum of their versions. It rises whenever one of them does, in whatever order they arrive.
    package let rank: UInt128
    /// When the user last gained or lost the topic.
    package let changedAt: Stamp
    /// The user's latest membership began no earlier than this.
    package let earliestStart: Stamp
    package let isTopicDeleted: Bool
}

/// The records that bear on one user's membership of one topic.
struct MembershipFacts {
    let topic: TopicID
    var share: Row<UserID, TopicID, StoredMembership?>?
    var owned: OwnedTopic?
    var teamMember: Row<UserID, TeamID, TeamMembership?>?

    var versions: [Version] { [share?.version, owned?.version, teamMember?.version].compactMap(\.self) }

    /// The highest role that they grant, whether or not the topic has been deleted.
    var role: Role? { [share?.value?.role, teamMember?.value?.role].compactMap(\.self).max() }

    /// From when the user is owed the topic's messages. Nil if they are no member.
    func since(for user: UserID) -> Stamp? {
        guard let member = teamMember?.value, let owned else { return share?.value?.since }
        var since = member.since
        // A topic that the team has made has no messages from before. One that it was given has.
        if owned.isGift, since < owned.version.stamp { since = topic.owner == user ? .zero : owned.version.stamp }
        return min(since, share?.value?.since ?? since)
    }

    func history(for user: UserID, deletedAt: Stamp?) -> MembershipHistory {
        let since = since(for: user)
        // Nobody but its giver had a team's topic before it was the team's, unless it was shared with them.
        let isOlderToUser = owned?.isGift == true && (topic.owner == user || share != nil)
        let start = max(since ?? .zero, isOlderToUser ? .zero : owned?.version.stamp ?? .zero)
        var changedAt = deletedAt ?? start
        if since == nil {
            let gift = topic.owner == user ? owned?.version.stamp : nil
            let end = [share?.stamp, teamMember?.stamp, gift].compactMap(\.self).max() ?? .zero
            changedAt = min(end, deletedAt ?? end)
        }
        return MembershipHistory(
            rank: versions.reduce(0) { $0 &+ $1.ordinal }, changedAt: changedAt, earliestStart: start,
            isTopicDeleted: deletedAt != nil)
    }
}
