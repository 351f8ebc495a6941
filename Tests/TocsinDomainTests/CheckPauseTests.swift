import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinMonitoring
import TocsinRecords
import TocsinTopics

/// The check is due every 30 s, with 5 s of grace.
@CoreActor
struct CheckPauseTests {
    private let node: LoneNode
    private let ann: Caller

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
        _ = try await node.topics.create(TopicChanges(name: "jobs"), for: ann, copies: CopyCount())
        try await save()
    }

    @Test func aPausedCheckKeepsItsPingsAndGetsItsFullTimeAfterwards() async throws {
        try await pause(seconds: 100)
        try await ping(.failure)
        try await ping(.start)
        let paused = try await check()
        #expect(paused.paused == true && paused.pausedUntil != nil && paused.lastPing?.succeeded == false)

        try await node.restart()
        await node.advance(seconds: 133)
        #expect(try await titles() == [])
        #expect(try await check().paused == nil)
        await node.advance(seconds: 3)
        #expect(try await titles() == ["backup is down"])
    }

    @Test func aPauseEndsAnOpenAlarmAndItsPages() async throws {
        await node.advance(seconds: 36)
        try await pause(seconds: nil)
        await node.advance(seconds: 2)
        let pushCount = node.alerts(to: "ann").count
        await node.advance(seconds: 700)
        #expect(try await titles() == ["backup is down", "backup was paused"])
        #expect(node.alerts(to: "ann").count == pushCount)

        try await resume()
        await node.advance(seconds: 34)
        #expect(try await titles().count == 2)
        await node.advance(seconds: 10)
        #expect(try await titles().dropFirst(2) == ["backup is down"])
    }

    @Test func aFailureAfterThePauseIsRaisedAtOnce() async throws {
        try await pause(seconds: 5)
        await node.advance(seconds: 6)
        try await ping(.failure)
        await node.advance(seconds: 3)
        #expect(try await titles() == ["backup failed"])
    }

    @Test func resumingACheckThatIsNotPausedHidesNoSilence() async throws {
        await node.advance(seconds: 30)
        try await resume()
        await node.advance(seconds: 6)
        #expect(try await titles() == ["backup is down"])
    }

    @Test func aCheckThatIsMadeAgainIsNotPaused() async throws {
        try await pause(seconds: nil)
        try await node.checks.delete(named: "backup", in: "jobs", by: ann, copies: CopyCount())
        try await save()
        await node.advance(seconds: 36)
        #expect(try await titles() == ["backup is down"])
    }

    @Test(arguments: [0, 367 * 86400]) func aPauseMustEndWithinAYearFromNow(seconds: Int) async throws {
        let problem = await #expect(throws: Problem.self) { try await pause(seconds: seconds) }
        #expect(problem?.status == 400)
    }

    private func save() async throws {
        let settings = CheckSettings(periodSeconds: 30, graceSeconds: 5, priority: 5)
        try await node.checks.save(settings, named: "backup", in: "jobs", by: ann, copies: CopyCount())
    }

    private func pause(seconds: Int?) async throws {
        let now = node.records.time
        let end = seconds.map { Timestamp(milliseconds: now + Int64($0) * 1000) }
        try await node.checks.pause(named: "backup", in: "jobs", until: end, by: ann, copies: CopyCount())
    }

    private func resume() async throws {
        try await node.checks.resume(named: "backup", in: "jobs", by: ann, copies: CopyCount())
    }

    private func ping(_ signal: Ping.Signal) async throws {
        try await node.checks.take(Ping(signal), named: "backup", in: nil, from: ann, copies: CopyCount())
    }

    private func check() async throws -> Check {
        try await node.checks.check(named: "backup", in: "jobs", for: ann, baseURL: "")
    }

    private func titles() async throws -> [String] { try await node.messages(in: "jobs", for: ann).map(\.title) }
}
