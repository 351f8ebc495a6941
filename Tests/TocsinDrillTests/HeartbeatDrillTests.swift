import Testing
import TocsinEventLoop

@testable import TocsinDrill

struct HeartbeatDrillTests {
    @CoreActor @Test(arguments: [("check-alive", 0), ("check-silent", 1)])
    func aFailoverNeitherMissesASilenceNorInventsOne(drill: String, alarms: Int) async throws {
        try await DrillRun.run([drill]) { run in
            let result = try await run.result()
            #expect(result.kept && result.heartbeat?.alarms == alarms)
        }
    }

    /// The only silence runs from 4 s to 20 s.
    @Test(arguments: [
        ([4_200], nil), ([], "without an alarm: 1"), ([3_000, 4_200], "without a silence of their own: 1"),
        ([4_200, 6_000], "without a silence of their own: 1"), ([9_500], "after its deadline"),
    ])
    func theCheckerWantsOneAlarmOnTime(alarms: [Int], complaint: String?) {
        var history = History.sample
        history.duration = 21_000
        let heartbeat = History.Heartbeat(
            timing: .init(period: 1_000, grace: 2_000),
            pings: [0, 1_000, 20_000].map { .init(start: $0, end: $0 + 5) },
            notices: alarms.map { .init(message: "m\($0)", isFiring: true, at: $0) })
        let broken = HeartbeatVerdict(heartbeat, in: history).broken
        #expect(broken.count == (complaint == nil ? 0 : 1) && broken.allSatisfy { $0.contains(complaint ?? "") })
    }
}
