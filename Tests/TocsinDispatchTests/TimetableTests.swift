import Testing
import TocsinDispatch
import TocsinReplication

/// Times are seconds.
@Suite struct TimetableTests {
    private let incident = Timetable.Incident(topic: Scope(high: 1, low: 1), name: "disk")

    private func page(_ id: String, at second: Int64) -> Timetable.Page {
        Timetable.Page(
            messageID: id, start: Stamp(time: second * 1000), interval: .seconds(5), until: (second + 20) * 1000)
    }

    /// What falls due over some seconds, as "second message#repeat".
    private func run(_ timetable: inout Timetable, _ seconds: ClosedRange<Int64>, rank: Int? = 0) -> [String] {
        seconds.flatMap { second in
            timetable.takeJobs(at: second * 1000) { _ in rank }.map { job in
                "\(second) \(job.messageID)#\(job.number)"
            }
        }
    }

    @Test func aPageRepeatsUntilItsTimeRunsOut() {
        var timetable = Timetable()
        timetable.pageOpened(page("a", at: 0), for: incident)
        #expect(run(&timetable, 0...60) == ["5 a#1", "10 a#2", "15 a#3", "20 a#4"])
    }

    @Test(arguments: [true, false]) func anEndStopsThePageWhicheverArrivesFirst(endComesFirst: Bool) {
        var timetable = Timetable()
        if !endComesFirst { timetable.pageOpened(page("a", at: 0), for: incident) }
        timetable.incidentEnded(incident, at: Stamp(time: 1000), rememberingUntil: 100_000)
        timetable.pageOpened(page("a", at: 0), for: incident)
        #expect(run(&timetable, 0...9) == [] && !timetable.isPaging("a", for: incident))
        timetable.pageOpened(page("b", at: 10), for: incident)
        #expect(run(&timetable, 10...15) == ["15 b#1"])
    }

    @Test func aLaterPageOfTheIncidentTakesTheEarlierOnesPlace() {
        var timetable = Timetable()
        for page in [page("a", at: 0), page("b", at: 2), page("a", at: 0)] { timetable.pageOpened(page, for: incident) }
        #expect(run(&timetable, 0...12) == ["7 b#1", "12 b#2"])
    }

    @Test func aStandbyRunsTenSecondsBehindAndCatchesUpWhenItBecomesTheOwner() {
        var timetable = Timetable()
        timetable.pageOpened(page("a", at: 0), for: incident)
        #expect(run(&timetable, 0...14, rank: nil) == [])
        #expect(run(&timetable, 0...16, rank: 1) == ["15 a#1"])
        #expect(run(&timetable, 17...20) == ["17 a#3", "20 a#4"])
    }

    @Test func theTimersOfATopicThatIsGoneAreForgotten() {
        var timetable = Timetable()
        timetable.pageOpened(page("a", at: 0), for: incident)
        timetable.prune(at: 0) { _ in false }
        #expect(run(&timetable, 0...20) == [])
    }
}
