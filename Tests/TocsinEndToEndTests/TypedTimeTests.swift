import Foundation
import Testing
import TocsinModel

@testable import tocsin

struct TypedTimeTests {
    private let option = Option("until", "TIME", "")

    /// It is noon on a Friday in Berlin, where the clocks go back in the night before Sunday.
    private func clock() throws -> TypedTime {
        TypedTime(
            now: try #require(Timestamp(parsing: "2027-10-29T12:00:00+02:00")),
            zone: try #require(TimeZone(identifier: "Europe/Berlin")))
    }

    @Test(arguments: [
        ("22:00", "10-29T22:00:00+02:00"), ("9am", "10-30T09:00:00+02:00"), ("6:30 PM", "10-29T18:30:00+02:00"),
        ("12am", "10-30T00:00:00+02:00"), ("midnight", "10-30T00:00:00+02:00"), ("now", "10-29T12:00:00+02:00"),
        ("Tomorrow at 9:15", "10-30T09:15:00+02:00"), ("today 8:00", "10-29T08:00:00+02:00"),
        ("fri 11:00", "11-05T11:00:00+01:00"), ("sunday 02:30", "10-31T02:30:00+02:00"),
        ("mon", "11-01T00:00:00+01:00"), ("2027-12-24 18:00", "12-24T18:00:00+01:00"),
        ("2027-12-24T18:00", "12-24T18:00:00+01:00"), ("2027-03-28 02:30", "03-28T03:30:00+02:00"),
        ("2027-12-24T18:00:00Z", "12-24T18:00:00Z"), ("in 1h 30m", "10-29T13:30:00+02:00"),
    ])
    func aTimeIsReadAsPeopleTypeIt(text: String, expected: String) throws {
        #expect(try clock().parse(text, for: option) == #require(Timestamp(parsing: "2027-" + expected)))
    }

    @Test(arguments: ["9", "25:00", "13pm", "9:5", ":", "2027-02-30", "s 9am", "in 99999999999999w", "soon", " "])
    func whatIsNoTimeIsRefusedByItsOption(text: String) throws {
        let error = try #require(throws: CommandError.self) { try clock().parse(text, for: option) }
        #expect(error.status == .usage && error.description.hasPrefix("--until needs a time"))
    }

    @Test func anEndCountsFromItsStart() throws {
        let start = try clock().parse("sat 22:00", for: option)
        let end = try clock().parse("06:00", for: option, after: start)
        #expect(end.milliseconds - start.milliseconds == 9 * 3_600_000)
    }
}
