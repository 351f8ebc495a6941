import Glibc
import Testing
import TocsinModel

struct TimestampTests {
    @Test func everyEraAgreesWithTheCLibraryAndRoundTrips() {
        let allYears = stride(from: -62_167_219_200, through: 253_402_300_799, by: 86_400 * 367 + 4567)
        let everyDayAround2000 = stride(from: 915_148_800, to: 1_104_537_600, by: 86_399)
        for var seconds in Array(allYears) + everyDayAround2000 {
            var parts = tm()
            gmtime_r(&seconds, &parts)
            let time = Timestamp(milliseconds: Int64(seconds) * 1000 + 7)
            let numbers = time.description.split { !$0.isNumber }.compactMap { Int32($0) }
            let date = [parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday]
            #expect(numbers == date + [parts.tm_hour, parts.tm_min, parts.tm_sec, 7])
            #expect(Timestamp(parsing: time.description) == time)
        }
    }

    @Test func extremesAreClamped() {
        #expect(Timestamp(milliseconds: .min).description == "0000-01-01T00:00:00.000Z")
        #expect(Timestamp(milliseconds: -1).description == "1969-12-31T23:59:59.999Z")
        #expect(Timestamp(milliseconds: .max).description == "9999-12-31T23:59:59.999Z")
    }

    @Test(arguments: [
        "2024-02-29T12:00:00.5Z", "2024-02-29t12:00:00.500999999z", "2024-02-29T17:30:00.50+05:30",
        "2024-02-29T17:30:00.500+0530", "2024-02-29T17:30:00.500 05:30", "2024-02-28 23:00:00.500-13:00",
        "2024-02-29T11:59:60.500Z",
    ])
    func spellingsOfOneInstantAgree(text: String) {
        #expect(Timestamp(parsing: text)?.description == "2024-02-29T12:00:00.500Z")
    }

    @Test(arguments: [
        "", "2024-02-29", "2024-02-29T12:00:00", "2023-02-29T12:00:00Z", "1900-02-29T12:00:00Z", "2024-04-31T12:00:00Z",
        "2024-13-01T12:00:00Z", "2024-01-01T24:00:00Z", "2024-01-01T12:00:00.Z", "2024-01-01T12:00:00.0123456789Z",
        "2024-01-01T12:00:00+5", "2024-01-01T12:00:00Z ", "２０２４-01-01T12:00:00Z",
    ])
    func impossibleTimesAreRefused(text: String) {
        #expect(Timestamp(parsing: text) == nil)
    }
}
