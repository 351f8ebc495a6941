import Testing
import TocsinModel

@testable import TocsinAPI

struct DelayTextTests {
    /// A Sunday.
    private let now = Timestamp(parsing: "2030-03-17T12:00:00Z") ?? Timestamp(milliseconds: 0)

    @Test(arguments: [
        ("tomorrow, 10am", "18T10:00"), ("3:30 PM", "17T15:30"), ("12am", "18T00:00"), ("Tuesday at 22:15", "19T22:15"),
        ("sun", "24T12:00"),
    ])
    func aDayAndATimeAreInUTC(text: String, time: String) {
        #expect(DelayText(text, now: now) == Timestamp(parsing: "2030-03-\(time):00Z").map(DelayText.at))
    }

    @Test(arguments: [("90s", 90), ("1h30m", 5400), ("2 Days", 172_800), ("1.5h", 5400), ("45", 45)])
    func aSpanIsRead(text: String, seconds: Int) {
        #expect(DelayText(text, now: now) == .after(seconds: seconds))
    }

    @Test(arguments: ["1900000000", "2030-03-17T18:46:40+01:00"]) func aTimeIsRead(text: String) {
        #expect(DelayText(text, now: now) == .at(Timestamp(milliseconds: 1_900_000_000_000)))
    }

    @Test(arguments: [
        "", "soon", "5 parsecs", "-5s", "1h30", "13pm", "24:00", ":", "1.2.3s",
        String(repeating: "9", count: 400) + "s",
    ])
    func anythingElseIsRefused(text: String) {
        #expect(DelayText(text, now: now) == nil)
    }
}
