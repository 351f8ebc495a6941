import TocsinModel
import TocsinReplication
import TocsinTimeZones
import TocsinUnicode

/// What a report is asked for, as the caller typed it.
package struct ReportQuery: Sendable {
    package var team: String?
    package var topic: String?
    package var start: String?
    package var end: String?
    package var timeZone: String?
    package var night: String?

    package init() {}
}

/// The time that a report covers, with its days and nights by one zone's clocks.
struct ReportPeriod {
    static let dayLimit: Int64 = 366
    private static let day: Int64 = 86_400_000
    private static let usualNight = "22:00-07:00"

    let start: UnixMilliseconds
    /// It is not in the period.
    let end: UnixMilliseconds
    let zone: HostTimeZone
    /// In minutes since midnight.
    private let night: (start: Int64, end: Int64)

    /// Without times it is the last seven days, and with only an end the seven days before that.
    init(_ query: ReportQuery, now: UnixMilliseconds) throws(Problem) {
        let zone = try HostTimeZone(field: query.timeZone ?? "UTC")
        self.zone = zone
        end = try Self.time(query.end, named: "end", in: zone) ?? now + 1
        start = try Self.time(query.start, named: "start", in: zone) ?? Self.weekBefore(end, in: zone)
        guard start < end else {
            throw .invalid("parameter", "\"start\" must be before \"end\", which is now unless given.")
        }
        // The extra hours let a year have one more change of the clocks in one direction.
        guard start >= 0, end - start <= Self.dayLimit * Self.day + 2 * 3_600_000 else {
            throw .invalid("parameter", "\"start\" and \"end\" may be \(Self.dayLimit) days apart at most, after 1970.")
        }
        let minutes = (query.night ?? Self.usualNight).split { $0 == "-" || $0 == "–" }.map(Self.minute)
        guard minutes.count == 2, let first = minutes[0], let last = minutes[1], first != last else {
            throw .invalid("parameter", "\"night\" must be two times on a 24-hour clock, such as \(Self.usualNight).")
        }
        night = (first, last)
    }

    var nightText: String {
        [night.start, night.end].map { Timestamp(milliseconds: $0 * 60_000).description.dropFirst(11).prefix(5) }
            .joined(separator: "-")
    }

    /// As days since 1970.
    var days: ClosedRange<Int64> { day(of: start)...max(day(of: start), day(of: end - 1)) }

    func contains(_ time: UnixMilliseconds) -> Bool { (start..<end).contains(time) }

    func day(of time: UnixMilliseconds) -> Int64 { Self.shown(at: time, in: zone) / Self.day }

    /// The day on which the night of a time began. Nil for a time that is not at night.
    func night(of time: UnixMilliseconds) -> Int64? {
        let sinceDusk = Self.shown(at: time, in: zone) + Self.day - night.start * 60_000
        let minutes = (night.end - night.start + 1440) % 1440
        return sinceDusk % Self.day < minutes * 60_000 ? sinceDusk / Self.day - 1 : nil
    }

    static func date(ofDay day: Int64) -> String {
        String(Timestamp(milliseconds: day * Self.day).description.prefix(10))
    }

    /// What the zone's clocks show at a time, as if that were UTC.
    private static func shown(at time: UnixMilliseconds, in zone: HostTimeZone) -> Int64 {
        time + zone.offset(at: time / 1000) * 1000
    }

    private static func time(showing wanted: Int64, in zone: HostTimeZone) -> UnixMilliseconds {
        zone.instant(ofReading: wanted / 1000) * 1000 + wanted % 1000
    }

    private static func weekBefore(_ end: UnixMilliseconds, in zone: HostTimeZone) -> UnixMilliseconds {
        time(showing: shown(at: end, in: zone) - 7 * day, in: zone)
    }

    /// Reads RFC 3339, or a date with or without a time by the zone's clocks.
    private static func time(_ given: String?, named name: String, in zone: HostTimeZone) throws(Problem)
        -> UnixMilliseconds?
    {
        guard let text = given?.withoutOuterSpaces else { return nil }
        if let exact = Timestamp(parsing: text) { return exact.milliseconds }
        for rest in ["T00:00:00Z", ":00Z", "Z"] {
            if let local = Timestamp(parsing: text + rest) { return time(showing: local.milliseconds, in: zone) }
        }
        throw .invalid("parameter", "\"\(name)\" must be a date or a time, such as 2027-10-25 or 2027-10-25T09:00:00Z.")
    }

    /// Reads `22:00` or `22`.
    private static func minute(_ text: Substring) -> Int64? {
        let parts = String(text).withoutOuterSpaces.split(separator: ":", omittingEmptySubsequences: false)
        let numbers = parts.compactMap { UInt8($0) }.map(Int64.init) + [0]
        guard parts.count <= 2, numbers.count == parts.count + 1, numbers[1] < 60 else { return nil }
        let minute = numbers[0] * 60 + numbers[1]
        return minute <= 1440 ? minute % 1440 : nil
    }
}
