import TocsinCollections
import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// What the directory says of a topic that a team has made or been given.
struct OwnedTopic: Sendable {
    let id: TopicID
    let team: TeamID
    let nameHash: String
    /// The version of the record that made it the team's.
    let version: Version
    let deletedAt: Stamp?

    var isGift: Bool { id.owner != team.owner }
}

/// Tells which topics belong to teams.
@CoreActor
final class TeamTopics {
    static let perTeamLimit = Topics.perTeamLimit
    /// Topics that are remembered for their teams.
    static let cacheLimit = 100_000

    private let records: Records
    private var cache = BoundedCache<TeamID, [OwnedTopic]>(limit: cacheLimit) { 1 + $0.count }

    init(records: Records) {
        self.records = records
        records.observe(Kinds.teamTopic) { commit in
            for case let team? in [commit.formerValue?.team, commit.row?.value.team] { self.cache.remove(team) }
        }
        records.observe(Kinds.teamTopicDeletion) { commit in
            if let team = records[Kinds.teamTopic.key(commit.name)]?.value.team { self.cache.remove(team) }
        }
        records.observe(Kinds.directoryDeletion) { self.cache.remove(TeamID($0.owner)) }
    }

    /// Nil for a person's topic. One that was given to a team while another node deleted that team is the giver's again.
    subscript(id: TopicID) -> OwnedTopic? {
        guard let row = records[Kinds.teamTopic.key(id)] else { return nil }
        let team = row.value.team
        let deletion = records.stamp(of: Kinds.teamTopicDeletion.key(id))
        let teamDeletion = records.stamp(of: Kinds.directoryDeletion.key(team.scope))
        guard deletion != nil || teamDeletion == nil || id.owner == team.owner else { return nil }
        return OwnedTopic(
            id: id, team: team, nameHash: row.value.nameHash, version: row.version, deletedAt: deletion ?? teamDeletion)
    }

    /// With those that have been deleted, and sorted by id.
    func all(of team: TeamID) -> [OwnedTopic] {
        if let known = cache[team] { return known }
        let failureCount = records.readFailureCount
        let ids = Set(records.rows(Kinds.teamTopic, withTerm: Lookups.term(ofTopicOf: team)).map(\.name))
        let topics = ids.sorted().compactMap { self[$0] }.filter { $0.team == team }
        if records.readFailureCount == failureCount { cache[team] = topics }
        return topics
    }

    func live(of team: TeamID) -> [OwnedTopic] { all(of: team).filter { $0.deletedAt == nil } }
}
