import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinTopics

@testable import TocsinMonitoring

/// A node that restarts more often than an alarm about silence takes to fall due.
@CoreActor
struct RestartLoopTests {
    private let node: LoneNode
    private let ann: Caller
    private let topic: TopicID

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
        topic = try await node.topics.findOrCreate("jobs", for: ann, toDo: .publish).topic.id
    }

    @Test func threeOutagesPutOffAChecksAlarmAndAFourthDoesNot() async throws {
        let settings = CheckSettings(periodSeconds: 5, graceSeconds: 15)
        try await node.checks.save(settings, named: "backup", in: "jobs", by: ann, copies: CopyCount())
        for _ in 0..<3 { try await restart(after: 30, andRunFor: 5) }
        #expect(try await titles == [])
        try await restart(after: 30, andRunFor: 5)
        #expect(try await titles == ["backup is down"])

        try await node.checks.take(Ping(.success), named: "backup", in: "jobs", from: ann, copies: CopyCount())
        await node.advance(seconds: 1)
        try await restart(after: 30, andRunFor: 5)
        #expect(try await titles == ["backup is down", "backup is up"])
    }

    @Test func threeOutagesPutOffARuleAboutSilenceAndAFourthDoesNot() async throws {
        var settings = RuleSettings(measurement: "m", field: "v", statistic: .noData)
        settings.windowSeconds = 60
        try await RuleJudge(on: node.domain).rules.save(
            settings, named: "quiet", in: "jobs", by: ann, copies: CopyCount())
        for expected in [[], [], [], ["quiet"]] {
            try await restart(after: 90, andRunFor: 2)
            await RuleJudge(on: node.domain).judge(in: topic)
            #expect(try await titles == expected)
        }
    }

    private var titles: [String] {
        get async throws { try await node.messages(in: "jobs", for: ann).map(\.title) }
    }

    private func restart(after downtime: Int, andRunFor seconds: Int) async throws {
        try await node.restart(after: .seconds(downtime))
        await node.advance(seconds: seconds)
    }
}
