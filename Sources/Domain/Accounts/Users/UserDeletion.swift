import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Deletes one user.
///
/// All that the directory has under them always ends. So does their scope in their shard, unless it holds topics that
/// they have given to teams. Their other topics, their read marks, their metrics and their audit log then end one by one.
@CoreActor
struct UserDeletion {
    static let writeRecordLimit = 500

    private let user: UserID
    private let records: Records

    init(of user: UserID, in records: Records) {
        self.user = user
        self.records = records
    }

    func run(copies: CopyCount) async throws(Problem) {
        let gifts = try records.requireSoundReads { self.gifts }
        let scopes = gifts.isEmpty ? [user.scope] : try await scopes(besides: Set(gifts.keys))
        // The shard goes first: if that fails, the user is still there to be deleted again.
        for start in stride(from: 0, to: scopes.count, by: Self.writeRecordLimit) {
            let deletions = scopes[start...].prefix(Self.writeRecordLimit).map {
                Kinds.deletion.key($0).write((), at: records.nextStamp())
            }
            try await records.write(deletions, by: .operator, copies: copies)
        }
        // Once the user has ended, nothing tells which teams they were in. So those hear of it first.
        let leavings = records.rows(Kinds.teamMember, of: user).filter { $0.value != nil }.map {
            Kinds.teamMember.key(user, $0.name).write(nil, at: records.nextStamp(above: $0.stamp))
        }
        try await records.write(leavings, by: .operator)
        let heirs = Set(gifts.values).sorted().map {
            Kinds.heir.key($0, user.description).write((), at: records.nextStamp())
        }
        let end = Kinds.directoryDeletion.key(user.scope).write((), at: records.nextStamp())
        try await records.write(heirs + [end], by: .operator, copies: copies)
    }

    /// The topics that the user has given away and that still exist, each with its team.
    private var gifts: [TopicID: TeamID] {
        var gifts: [TopicID: TeamID] = [:]
        for topic in records.rows(Kinds.gift, of: user).map(\.name) {
            guard let team = records[Kinds.teamTopic.key(topic)]?.value.team,
                !records.has(Kinds.directoryDeletion.key(team.scope)), !records.has(Kinds.teamTopicDeletion.key(topic))
            else { continue }
            gifts[topic] = team
        }
        return gifts
    }

    /// The user's items, but for some topics and the measurements that their rules read.
    ///
    /// A measurement that nothing has written to since the day before yesterday cannot be listed, and is left to expire.
    private func scopes(besides kept: Set<TopicID>) async throws(Problem) -> [Scope] {
        let found = try await records.list([Kinds.topic, Kinds.rule], in: [user.scope], of: user.scope.shard).found
        let topics = found.rows(Kinds.topic).map(\.owner).filter { !kept.contains($0) }

        let teamTopics = records.rows(Kinds.teamMember, of: user).flatMap {
            records.rows(Kinds.teamTopic, withTerm: Lookups.term(ofTopicOf: $0.name)).map(\.name)
        }
        let joined = records.rows(Kinds.membership, of: user).map(\.name) + teamTopics
        let marks = joined.filter { $0.owner != user }.map { MarkScope(of: user, in: $0) }

        let rules = found.rows(Kinds.rule).filter { kept.contains($0.owner) && $0.value.user == user }
        let watched = rules.compactMap(\.value.settings?.measurement)
        let measurements = try await measurements().subtracting(watched).map { MeasurementID($0, of: user) }
        let log = AuditLogID(of: user).scope
        return Set(topics.map(\.scope) + marks.map(\.scope) + measurements.map(\.scope) + [log]).sorted()
    }

    private func measurements() async throws(Problem) -> Set<String> {
        var names: Set<String> = []
        var start: HistoryQuery.Bound? = .first
        while let after = start {
            let page = try await records.page(of: Kinds.series, of: user, after: after, limit: 2000)
            names.formUnion(page.rows.map(\.value.measurement))
            start = page.next
        }
        return names
    }
}
