import Testing
import TocsinModel

@testable import TocsinMonitoring

struct CronScheduleTests {
    private func times(_ cron: String, in zone: String? = nil, after start: String, count: Int) throws -> [String] {
        let schedule = try CronSchedule(cron, timeZone: zone)
        let first = try #require(Timestamp(parsing: "\(start):00Z")).milliseconds
        return sequence(first: first, next: schedule.next).dropFirst().prefix(count).map {
            String(Timestamp(milliseconds: $0).description.prefix(16))
        }
    }

    // 14 March 2025 is a Friday.
    @Test(arguments: [
        ("*/20 * * * *", ["2025-03-14T12:20", "2025-03-14T12:40", "2025-03-14T13:00"]),
        (" 30  2 * * MON-Fri ", ["2025-03-17T02:30", "2025-03-18T02:30"]),
        ("0 0 * * sat-sun", ["2025-03-15T00:00", "2025-03-16T00:00", "2025-03-22T00:00"]),
        ("0 0 15 * 1", ["2025-03-15T00:00", "2025-03-17T00:00"]), ("0 0 */2 * 7", ["2025-03-23T00:00"]),
        ("0 0 29 feb *", ["2028-02-29T00:00"]), ("@monthly", ["2025-04-01T00:00"]), ("0 0 30 2 *", []),
    ])
    func itFallsDueAsCronWould(cron: String, expected: [String]) throws {
        #expect(try times(cron, after: "2025-03-14T12:00", count: max(expected.count, 1)) == expected)
    }

    // Berlin skips 02:00 to 03:00 at 01:00 UTC on 30 March 2025, and repeats that hour on 26 October.
    @Test(arguments: [
        ("30 2 * * *", "2025-03-29T00:00", ["2025-03-29T01:30", "2025-03-30T01:00", "2025-03-31T00:30"]),
        ("30 2 * * *", "2025-10-25T12:00", ["2025-10-26T00:30", "2025-10-27T01:30"]),
        ("30 * * * *", "2025-10-26T00:00", ["2025-10-26T00:30", "2025-10-26T01:30", "2025-10-26T02:30"]),
        ("30 * * * *", "2025-03-30T00:00", ["2025-03-30T00:30", "2025-03-30T01:30"]),
    ])
    func aFixedTimeComesOnceWhenTheClocksChange(cron: String, start: String, expected: [String]) throws {
        #expect(try times(cron, in: "Europe/Berlin", after: start, count: expected.count) == expected)
    }

    @Test(arguments: [
        ("* * * *", "five fields"), ("0 0 0 * * *", "five fields"), ("@reboot", "five fields"),
        ("60 * * * *", "minute"),
        ("* 5-1 * * *", "hour"), ("* * 0 * *", "day"), ("* * * 13 *", "month"), ("* * * * 8", "weekday"),
        ("*/0 * * * *", "minute"), ("1,,2 * * * *", "minute"), ("1-2-3 * * * *", "minute"), ("/ * * * *", "minute"),
    ])
    func aMistakeNamesItsField(cron: String, cause: String) {
        #expect(#expect(throws: Problem.self) { try CronSchedule(cron, timeZone: nil) }?.detail.contains(cause) == true)
    }
}
