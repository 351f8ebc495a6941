import Testing
import TocsinEventLoop

@testable import TocsinDrill

@CoreActor
struct BroadcastDrillTests {
    @Test func aFanOutOutlivesItsOwnerAndRepeatsOneWindowAtMost() async throws {
        let steps = "broadcast\nawait-devices 600\nkill owner\nawait-devices 2000\n"
        // The window of 256 sends is 12.8% of these devices.
        try await DrillRun.run(scenario: "devices 2000\ndemand twice-under 13%\n" + steps) { run in
            let result = try await run.result()
            #expect(result.kept && result.neverPushed == 0)
            #expect((600..<2_000).contains(try #require(result.broadcast?.reachedBeforeFault)))
        }
    }

    @Test func pagingOutlivesItsOwnerAndEndsAtAnAcknowledgement() async throws {
        try await DrillRun.run(["paging"]) { run in
            let result = try await run.result()
            #expect(result.kept && result.broadcast?.pagedAfterAcknowledgement == 0)
        }
    }
}
