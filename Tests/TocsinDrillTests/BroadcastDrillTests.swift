import Testing
import TocsinEventLoop

@testable import TocsinDrill

@CoreActor
struct BroadcastDrillTests {
    @Test func aFanOutOutlivesItsOwner() async throws {
        let steps = "broadcast\nawait-devices 600\nkill owner\nawait-devices 2000\n"
        // The window of 256 sends is 12.8% of these devices.
        try await DrillRun.run(scenario: "devices 2000\ndemand twice-under 13%\n" + steps) { run in
            let result = try await run.resultApartFromTiming()
            #expect(result.neverPushed == 0)
            #expect(try #require(result.broadcast?.reachedBeforeFault) >= 600)
        }
    }

    @Test func pagingOutlivesItsOwner() async throws {
        try await DrillRun.run(["paging"]) { run in
            let result = try await run.resultApartFromTiming()
            #expect(result.neverPushed == 0)
        }
    }
}
