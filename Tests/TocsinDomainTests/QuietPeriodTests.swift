import Testing
import TocsinModel

@testable import TocsinAccounts

struct QuietPeriodTests {
    /// Berlin's clocks went forward at 01:00 UTC on 30 March 2025.
    @Test(arguments: [
        ("2025-03-29T20:59:59Z", false), ("2025-03-29T21:00:00Z", true), ("2025-03-30T04:59:59Z", true),
        ("2025-03-30T05:00:00Z", false), ("2025-03-30T20:00:00Z", true),
    ])
    func aNightFollowsTheLocalClockThroughMidnightAndSummerTime(time: String, isQuiet: Bool) throws {
        let night = try QuietPeriod(QuietHours(start: "22:00", end: "7:00", timeZone: "Europe/Berlin"))
        #expect(night.contains(try #require(Timestamp(parsing: time)).milliseconds) == isQuiet)
    }

    @Test(arguments: [
        ("22", "07:00", "UTC"), ("22:00", "24:01", "UTC"), ("8:00", "08:00", "UTC"), ("22:00", "07:00", "Mars/Olympus"),
    ])
    func hoursThatCannotBeMeantAreRefused(start: String, end: String, zone: String) {
        #expect(throws: Problem.self) { try QuietPeriod(QuietHours(start: start, end: end, timeZone: zone)) }
    }
}
