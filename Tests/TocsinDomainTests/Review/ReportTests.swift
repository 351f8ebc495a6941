import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinReview

/// The clock starts on 15 January 2027 at 08:00 UTC.
@CoreActor
struct ReportTests {
    private func report(
        on node: LoneNode, for caller: Caller, eventLimit: Int = 100_000, _ ask: (inout ReportQuery) -> Void = { _ in }
    ) async throws -> ReviewReport {
        var query = ReportQuery()
        ask(&query)
        let reports = Reports(
            records: node.records, users: node.users, teams: node.teams, topics: node.topics, sharing: node.sharing,
            eventLimit: eventLimit)
        return try await reports.report(on: query, for: caller)
    }

    private func period(_ ask: (inout ReportQuery) -> Void) throws -> ReportPeriod {
        var query = ReportQuery()
        ask(&query)
        return try ReportPeriod(query, now: ManualClock.start)
    }

    @Test func timesCountFromTheOpeningToTheFirstAnswerAndToTheEnd() async throws {
        let team = try await Team("ben", paging: PagingRule(priority: 5, repeatSeconds: 3600))
        for (key, answerSeconds) in [("db", 10), ("db", 30), ("web", 20)] {
            let id = try await team.fire(key)
            await team.advance(answerSeconds)
            try await team.answer(id, .acknowledge, as: "ben")
            try await team.answer(id, .takeBack(acknowledgedAt: nil))
            try await team.answer(id, .acknowledge)
            await team.advance(5)
            try await team.publish(.resolved(key))
        }
        try await team.fire("disk", priority: 3)
        try await team.publish(MessageDraft(body: "no incident"))

        let report = try await report(on: team.node, for: team["ben"])
        let totals = report.totals
        #expect([totals.incidents, totals.acknowledged, totals.resolved] == [4, 3, 3] && report.complete)
        #expect(totals.timeToAcknowledge == ReviewReport.Times(seconds: [10, 20, 30]))
        #expect(totals.timeToResolve?.medianSeconds == 25 && totals.timeToResolve?.p90Seconds == 35)
        #expect(report.topics.map(\.name) == ["ops"] && report.topics.first?.figures == totals)
        #expect(
            report.keys.map { "\($0.key) \($0.incidents) \($0.messages) \($0.title)" } == [
                "db 2 4 db down", "web 1 2 web down", "disk 1 1 disk down",
            ])
        #expect(report.keys.last?.pages == 0)
        #expect(report.people.map { "\($0.name) \($0.incidents) \($0.acknowledged)" } == ["ann 3 0", "ben 3 3"])
        #expect(
            report.days.map(\.figures.incidents) == [0, 0, 0, 0, 0, 0, 0, 4] && report.days.last?.date == "2027-01-15")
    }

    @Test func eachPersonsPagesAreThePushesThatTheyGotAndNightIsByTheZone() async throws {
        let team = try await Team("ben", "cy", withoutDevice: ["dee"], steps: [0: ["dee"], 5: ["ben"], 25: ["cy"]])
        let id = try await team.fire("db")
        await team.advance(45)
        try await team.answer(id, .acknowledge, as: "cy")
        await team.advance(2)
        let pushCounts = Dictionary(uniqueKeysWithValues: ["ann", "ben", "cy"].map { ($0, team.pushes(to: $0).count) })
        try await team.publish(.resolved("db"))
        await team.advance(2)

        let byDay = try await report(on: team.node, for: team.ann)
        #expect(Dictionary(uniqueKeysWithValues: byDay.people.map { ($0.name, $0.pages) }) == pushCounts)
        #expect(byDay.totals.pages == pushCounts.values.reduce(0, +) && byDay.totals.nightPages == 0)
        let atNight = try await report(on: team.node, for: team.ann) { $0.timeZone = "america/new_york" }
        #expect(atNight.timeZone == "America/New_York" && atNight.totals.nightPages == byDay.totals.pages)
        #expect(atNight.people.allSatisfy { $0.nightPages == $0.pages && $0.nights == 1 })
    }

    @Test func aPeriodHasTheIncidentsThatBeganInItAsTheyStoodAtItsEnd() async throws {
        let team = try await Team()
        let earlier = try await team.fire("earlier")
        await team.advance(3)
        let start = team.time(in: 0)
        let within = try await team.fire("within")
        try await team.answer(earlier, .acknowledge)
        await team.advance(3)
        let end = team.time(in: 0)
        try await team.answer(within, .acknowledge)
        try await team.fire("later")

        let report = try await report(on: team.node, for: team.ann) { query in
            query.start = start.description
            query.end = end.description
        }
        #expect([report.totals.incidents, report.totals.acknowledged, report.totals.pages] == [1, 0, 1])
    }

    @Test func aStormInOneTopicIsCutShortAndSaysSo() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for number in 0..<3 * Reports.stepEventLimit {
            try await node.publish(.firing("\(number)", priority: 3), to: "storm", as: ann)
        }
        try await node.publish(.firing("db", priority: 3), to: "calm", as: ann)
        await node.advance(seconds: 1)

        let cut = try await report(on: node, for: ann, eventLimit: 150)
        #expect(
            cut.topics.map { "\($0.name) \($0.figures.incidents) \($0.isComplete)" } == [
                "storm 200 false", "calm 1 true",
            ])
        #expect(!cut.complete && cut.keys.count == ReportTally.keyLimit)
        #expect(try await report(on: node, for: ann).totals.incidents == 301)
    }

    @Test func aReportHasOnlyWhatItsCallerMayReadAndWarnsOfAShortRetention() async throws {
        let team = try await Team(retentionSeconds: 2 * 86400)
        try await team.fire("db")
        let stranger = try await team.node.user("cy")
        try await team.node.team("sre", members: [team.ann: .reader])
        #expect(try await report(on: team.node, for: team.ann).topics.map { $0.keptSince != nil } == [true])
        #expect(try await report(on: team.node, for: team.ann) { $0.team = "sre" }.topics == [])
        #expect(try await report(on: team.node, for: stranger).topics == [])
        #expect(
            try await refusalStatus { _ = try await report(on: team.node, for: stranger) { $0.team = "sre" } } == 404)
    }

    @Test func daysAndNightsFollowAChangeOfTheClocks() throws {
        let week = try period { query in
            query.end = "2027-11-01"
            query.timeZone = "Europe/Berlin"
        }
        #expect(week.end - week.start == 169 * 3_600_000 && week.days.count == 7)
        #expect(Timestamp(milliseconds: week.start).description == "2027-10-24T22:00:00.000Z")
        let times = ["2027-10-30T19:59:59Z", "2027-10-30T20:00:00Z", "2027-10-31T05:59:59Z", "2027-10-31T06:00:00Z"]
        let nights = try times.map { week.night(of: try #require(Timestamp(parsing: $0)).milliseconds) }
        #expect(nights.map { $0.map(ReportPeriod.date) } == [nil, "2027-10-30", "2027-10-30", nil])
        #expect(try period { $0.night = "0 - 6:30" }.nightText == "00:00-06:30")
    }

    @Test(
        arguments: [
            ("last week", nil, nil), ("2027-02-01", nil, nil), ("2025-01-01", nil, nil), (nil, "0000-01-01", nil),
            (nil, nil, "22"), (nil, nil, "22:00-25:00"), (nil, nil, "7-7"), (nil, nil, "22:-7"),
        ] as [(String?, String?, String?)])
    func aPeriodThatMakesNoSenseIsRefused(start: String?, end: String?, night: String?) {
        #expect(throws: Problem.self) {
            try period { query in
                query.start = start
                query.end = end
                query.night = night
            }
        }
    }
}
