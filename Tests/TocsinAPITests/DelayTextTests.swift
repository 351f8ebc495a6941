import Testing
import TocsinModel

@testable import TocsinAPI

struct DelayTextTests {
    @Test(arguments: [("90s", 90), ("1h30m", 5400), ("2 Days", 172_800), ("1.5h", 5400), ("45", 45)])
    func aSpanIsRead(text: String, seconds: Int) {
        #expect(DelayText(text) == .after(seconds: seconds))
    }

    @Test(arguments: ["1900000000", "2030-03-17T18:46:40+01:00"]) func aTimeIsRead(text: String) {
        #expect(DelayText(text) == .at(Timestamp(milliseconds: 1_900_000_000_000)))
    }

    @Test(arguments: ["", "soon", "5 parsecs", "-5s", "1h30", "1.2.3s", String(repeating: "9", count: 400) + "s"])
    func anythingElseIsRefused(text: String) {
        #expect(DelayText(text) == nil)
    }
}
