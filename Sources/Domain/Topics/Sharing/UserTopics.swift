import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// What the directory says of one user and topics: memberships, and the names that the user has chosen.
///
/// Memberships of a team's topics are derived here, from one record for the member and one for each topic. So a topic
/// that is made at one node while a member is added at another is that member's on both.
///
/// It never changes once it has been made, which is why it can be shared between threads.
package final class UserTopics: @unchecked Sendable {
    let user: UserID
    package private(set) var memberships: [TopicID: Membership] = [:]
    /// For the memberships that have ended too.
    package private(set) var histories: [TopicID: MembershipHistory] = [:]
    /// The topics that the user has made and given to teams, with those that have been deleted since.
    package private(set) var given: Set<TopicID> = []
    /// Where read marks may remain from memberships that have ended. The latest is last.
    private(set) var formerMarks: [MarkScope] = []
    private(set) var aliases: [TopicID: String] = [:]
    /// By folded name. It includes topics that the user has lost, so that their names are not taken for new ones.
    private(set) var topicsByAlias: [String: TopicID] = [:]
    /// The teams that the user is in or has been in, by their folded names.
    private(set) var teamsByName: [String: TeamID] = [:]
    /// The topics of the user's teams, by the hashes of their names.
    private(set) var teamTopicsByName: [String: [OwnedTopic]] = [:]
    /// The hashes of the names of the teams' topics that the user has lost.
    private(set) var lostNames: Set<String> = []
    /// The user is itself a team, as the caller behind the team's tokens.
    private(set) var isTeam = false

    /// For each topic, the sum of its records' versions.
    private(set) var versions: [TopicID: UInt128] = [:]
    /// Each record, with the topic that it bears on.
    package private(set) var dots: [(topic: TopicID, dot: Dot)] = []
    /// Changes whenever a record does.
    package private(set) var digest: UInt64 = 0
    /// The version of the record that was written last.
    package private(set) var latest: Version?
    /// The least heads of the directory that cover all of the records.
    package private(set) var heads = Heads()

    @CoreActor init(of user: UserID, in records: Records, teamTopics: TeamTopics) {
        self.user = user
        var choices: [TopicID: Row<UserID, TopicID, Switch>] = [:]
        for row in records.rows(Kinds.memberSubscription, of: user) {
            count(row.version, of: row.name)
            choices[row.name] = row
        }
        for facts in gatherFacts(in: records, teamTopics: teamTopics) {
            add(facts, choice: choices[facts.topic], in: records)
        }
        if let name = records[Kinds.team.key(TeamID(user.scope))]?.value {
            addOwnTopics(asTeamNamed: name, teamTopics: teamTopics)
        }
        // Of two topics that were given one name at once, the later has it.
        for row in records.rows(Kinds.alias, of: user).sorted(by: { $0.version < $1.version }) {
            count(row.version, of: row.name)
            guard let name = try? Name(row.value ?? "", of: "topic") else { continue }
            aliases[row.name] = name.text
            topicsByAlias[name.folded] = row.name
        }
    }

    /// Whether the user has made a topic, and has not given it away.
    package func owns(_ topic: TopicID) -> Bool { topic.owner == user && !given.contains(topic) }

    /// Nil when the user may not see the topic.
    func role(in topic: TopicID) -> Role? { owns(topic) ? .manager : memberships[topic]?.role }

    /// Nil when the user may not see the topic, of which any member's view will do.
    package func subscription(to topic: TopicState) -> Switch? {
        owns(topic.id) ? topic.ownerSubscription : memberships[topic.id]?.subscription(to: topic)
    }

    /// Takes `TEAM:TOPIC` apart, if it begins with one of `teamsByName`.
    func qualifiedName(in typed: String) -> (team: TeamID, name: String)? {
        guard !teamsByName.isEmpty, let colon = typed.firstIndex(of: ":"),
            let prefix = try? Name(String(typed[..<colon]), of: "team"),
            let team = teamsByName[prefix.folded] ?? teamsByName.values.first(where: { $0 == TeamID(prefix.folded) })
        else { return nil }
        return (team, String(typed[colon...].dropFirst()))
    }

    /// Oldest first.
    @CoreActor private func gatherFacts(in records: Records, teamTopics: TeamTopics) -> [MembershipFacts] {
        var all: [TopicID: MembershipFacts] = [:]
        for row in records.rows(Kinds.membership, of: user) {
            all[row.name] = MembershipFacts(topic: row.name, share: row, owned: teamTopics[row.name])
        }
        for topic in records.rows(Kinds.gift, of: user).map(\.name) {
            guard let owned = teamTopics[topic] else { continue }
            given.insert(topic)
            all[topic, default: MembershipFacts(topic: topic)].owned = owned
        }
        for row in records.rows(Kinds.teamMember, of: user) {
            if let name = records[Kinds.team.key(row.name)]?.value { noteName(name, of: row.name) }
            for owned in teamTopics.all(of: row.name) {
                // What came after the user left, or went before they joined, was never theirs.
                let cameLater = row.value == nil && owned.version.stamp > row.stamp
                let wentEarlier = row.value.map { owned.deletedAt ?? $0.since < $0.since } ?? false
                guard !cameLater, !wentEarlier else { continue }
                all[owned.id, default: MembershipFacts(topic: owned.id)].owned = owned
                all[owned.id]?.teamMember = row
            }
        }
        return all.values.map { (stamp: $0.versions.max()?.stamp ?? .zero, facts: $0) }
            .sorted { ($0.stamp, $0.facts.topic) < ($1.stamp, $1.facts.topic) }.map(\.facts)
    }

    @CoreActor private func add(_ facts: MembershipFacts, choice: Row<UserID, TopicID, Switch>?, in records: Records) {
        let topic = facts.topic
        for version in facts.versions { count(version, of: topic) }
        var deletedAt = facts.owned?.deletedAt
        if facts.owned == nil {
            let scopes = [topic.scope, topic.owner.scope]
            deletedAt = scopes.compactMap { records.stamp(of: Kinds.directoryDeletion.key($0)) }.min()
        }
        histories[topic] = facts.history(for: user, deletedAt: deletedAt)
        guard deletedAt == nil, let role = facts.role, let since = facts.since(for: user) else {
            formerMarks.append(MarkScope(of: user, in: topic))
            if let owned = facts.owned, deletedAt == nil { lostNames.insert(owned.nameHash) }
            return
        }
        let isFromTeam = facts.teamMember?.value != nil
        if let owned = facts.owned, isFromTeam { teamTopicsByName[owned.nameHash, default: []].append(owned) }
        // What they chose or opened as a former member does not count.
        let choice = choice.flatMap { $0.stamp > since ? $0.value : nil }
        let needsOpening = facts.share?.value?.needsOpening == true && !isFromTeam && choice == nil
        memberships[topic] = Membership(
            role: role, since: since, marks: MarkScope(of: user, in: topic),
            team: facts.owned.map { Membership.Owner($0, named: records[Kinds.team.key($0.team)]?.value ?? "") },
            isShared: facts.share?.value != nil, isFromTeam: isFromTeam,
            isUnopened: needsOpening && records.stamp(of: Kinds.opening.key(user, topic)) ?? .zero <= since,
            choice: choice)
    }

    /// A team owns the topics that it has made, and is a manager of those that it was given.
    @CoreActor private func addOwnTopics(asTeamNamed name: String, teamTopics: TeamTopics) {
        let team = TeamID(user.scope)
        isTeam = true
        noteName(name, of: team)
        for owned in teamTopics.live(of: team) {
            teamTopicsByName[owned.nameHash, default: []].append(owned)
            guard owned.isGift else { continue }
            memberships[owned.id] = Membership(
                role: .manager, since: .zero, marks: MarkScope(of: user, in: owned.id),
                team: Membership.Owner(owned, named: name), isShared: false, isFromTeam: true, isUnopened: false,
                choice: nil)
        }
    }

    private func noteName(_ text: String, of team: TeamID) {
        if let name = try? Name(text, of: "team") { teamsByName[name.folded] = team }
    }

    private func count(_ version: Version, of topic: TopicID) {
        versions[topic, default: 0] &+= version.ordinal
        dots.append((topic, version.dot))
        latest = max(latest ?? version, version)
        heads.advance(to: version.dot)
        var fingerprint = Fingerprint()
        fingerprint.add(version.stamp.rawValue)
        fingerprint.add(version.dot.origin.rawValue)
        digest &+= fingerprint.value
    }
}
