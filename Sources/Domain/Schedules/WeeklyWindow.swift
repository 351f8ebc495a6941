import TocsinModel
import TocsinRecords
import TocsinTimeZones
import TocsinUnicode

/// Some hours of some days of the week, by the local clock.
struct WeeklyWindow: Equatable, Sendable {
    /// In their order from 1 January 1970.
    static let weekdays = ["thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday"]
    private static let daySeconds: Int64 = 86_400

    /// Indices of `weekdays`.
    private let days: Set<Int>
    /// From the midnight of the day on which it starts.
    private let seconds: Range<Int64>

    init(_ window: ScheduleSettings.Window) throws(Problem) {
        let named = (window.days ?? ["mon-sun"]).map(Self.days)
        guard (1...7).contains(named.count), !named.contains(nil) else {
            throw .invalid("field", "In \"only\", the days must be such as sat, sunday or mon-fri, and at most seven.")
        }
        guard let start = Self.seconds(window.from ?? "00:00"), let end = Self.seconds(window.to ?? "24:00"),
            start < Self.daySeconds
        else { throw .invalid("field", "In \"only\", the times must be on a 24-hour clock, such as 09:00 and 17:30.") }
        days = Set(named.flatMap { $0 ?? [] })
        seconds = start..<(end > start ? end : end + Self.daySeconds)
    }

    /// Its occurrences that may overlap a period, in order.
    func periods(near period: Period, in zone: HostTimeZone) -> [Period] {
        // A local day is within one of UTC's, and a window may have begun on the day before.
        let firstDay = max(0, period.lowerBound / Milliseconds.day - 2)
        return (firstDay...period.upperBound / Milliseconds.day + 1).filter { days.contains(Int($0 % 7)) }.map { day in
            let start = zone.instant(ofReading: day * Self.daySeconds + seconds.lowerBound)
            let end = zone.instant(ofReading: day * Self.daySeconds + seconds.upperBound)
            return start * 1000..<max(start, end) * 1000
        }
    }

    private static func days(_ text: String) -> [Int]? {
        let ends = text.lowercased().split(separator: "-", omittingEmptySubsequences: false).map { part -> Int? in
            let word = String(part).withoutOuterSpaces
            return word.count < 3 ? nil : weekdays.firstIndex { $0.hasPrefix(word) }
        }
        guard (1...2).contains(ends.count), let first = ends[0], let last = ends[ends.count - 1] else { return nil }
        return (0...(last - first + 7) % 7).map { (first + $0) % 7 }
    }

    private static func seconds(_ text: String) -> Int64? {
        let parts = text.withoutOuterSpaces.split(separator: ":", omittingEmptySubsequences: false)
            .map { UInt8($0).map(Int64.init) }
        guard (2...3).contains(parts.count), let hour = parts[0], let minute = parts[1],
            parts.count == 2 || parts[2] == 0, minute < 60, hour * 60 + minute <= 1440
        else { return nil }
        return (hour * 60 + minute) * 60
    }
}
