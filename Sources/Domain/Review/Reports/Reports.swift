import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Makes reports from the events of incidents. Nothing is kept for them, so they cost nothing until one is asked for.
@CoreActor
package final class Reports {
    /// One step reads this many events, and then lets other work in.
    static let stepEventLimit = 100
    static let concurrencyLimit = 2

    private let records: Records
    private let users: Users
    private let teams: Teams
    private let topics: Topics
    private let sharing: Sharing
    private let eventLimit: Int
    private let userTurns = UserSemaphores(capacity: 1, waitingLimit: 4)
    private let nodeTurns = AsyncSemaphore(capacity: Reports.concurrencyLimit, waitingLimit: 100)

    /// - Parameter eventLimit: The events that one report reads. Each topic gets one step even beyond it.
    package init(
        records: Records, users: Users, teams: Teams, topics: Topics, sharing: Sharing, eventLimit: Int = 100_000
    ) {
        self.records = records
        self.users = users
        self.teams = teams
        self.topics = topics
        self.sharing = sharing
        self.eventLimit = eventLimit
    }

    /// It covers the caller's topics, or those of one of their teams, or one topic.
    package func report(on query: ReportQuery, for caller: Caller) async throws(Problem) -> ReviewReport {
        try caller.require(.read)
        let period = try ReportPeriod(query, now: records.time)
        return try await userTurns.run(for: caller.user) { () throws(Problem) in
            let covered = try await topics(of: query, for: caller)
            return try await nodeTurns.run { () throws(Problem) in try await report(on: covered, in: period) }
        }
    }

    private func topics(of query: ReportQuery, for caller: Caller) async throws(Problem) -> [TopicState] {
        var team: TeamID?
        if let reference = query.team { team = try teams.find(reference, for: caller, needing: .reader).id }
        guard let reference = query.topic else {
            return await (try topics.all(for: caller)).compactMapYielding {
                team == nil || sharing.team(of: $0.id) == team ? $0 : nil
            }
        }
        let topic = try await topics.find(reference, for: caller, toDo: .read)
        guard team == nil || sharing.team(of: topic.id) == team else {
            throw .notFound("topic", reference, cure: "It is not one of that team's.")
        }
        return [topic]
    }

    /// The topics are read a step each in turn, so one that has had a storm cannot use up the others' share.
    private func report(on covered: [TopicState], in period: ReportPeriod) async throws(Problem) -> ReviewReport {
        var tally = ReportTally(period: period)
        var rows = Dictionary(await covered.compactMapYielding { ($0.id, row(for: $0, in: period)) }) { first, _ in
            first
        }
        var unread = covered.map { (topic: $0.id, after: HistoryQuery.Bound(stamp: Stamp(time: period.start))) }
        var eventCount = 0
        var isFirstRound = true
        while !unread.isEmpty {
            var rest: [(topic: TopicID, after: HistoryQuery.Bound)] = []
            for (topic, after) in unread {
                guard isFirstRound || eventCount < eventLimit else {
                    rows[topic]?.readUntil = Timestamp(milliseconds: after.stamp.time)
                    continue
                }
                await CoreActor.giveWay()
                let page = try await records.page(
                    of: Kinds.incidentEvent, of: topic, after: after,
                    before: HistoryQuery.Bound(stamp: Stamp(time: period.end)), limit: Self.stepEventLimit)
                for row in page.rows { tally.add(row.value, of: row.name.key(in: topic)) }
                eventCount += page.rows.count
                if let next = page.next { rest.append((topic, next)) }
            }
            unread = rest
            isFirstRound = false
        }
        return await tally.report(topics: rows) { users[$0]?.name }
    }

    private func row(for topic: TopicState, in period: ReportPeriod) -> ReviewReport.TopicRow {
        var row = ReviewReport.TopicRow(id: topic.id.description, name: topic.name)
        if let life = topic.eventLifeMilliseconds, records.time - life > period.start {
            row.keptSince = Timestamp(milliseconds: records.time - life)
        }
        return row
    }
}
