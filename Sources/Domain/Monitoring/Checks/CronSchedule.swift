import TocsinModel
import TocsinReplication
import TocsinTimeZones
import TocsinUnicode

/// A crontab's five fields in a time zone, with the meaning that Debian's cron gives them.
struct CronSchedule: Sendable {
    private struct Field {
        let name: String
        let range: ClosedRange<Int>
        var words: [String] = []
    }

    static let byteLimit = 512
    /// The next 29 February can be this far away, and a given weekday on that date five times as far.
    private static let searchDays: Int64 = 41 * 366
    private static let day: Int64 = 86_400
    private static let fields = [
        Field(name: "minute", range: 0...59), Field(name: "hour", range: 0...23), Field(name: "day", range: 1...31),
        Field(
            name: "month", range: 1...12,
            words: ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]),
        Field(name: "weekday", range: 0...7, words: ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]),
    ]
    private static let nicknames = [
        "@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
        "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
    ]

    private let minutes: [Int64]
    private let hours: [Int64]
    private let days: Set<Int64>
    private let months: Set<Int64>
    private let weekdays: Set<Int64>
    /// With both a day and a weekday given, either is enough.
    private let takesEitherDay: Bool
    /// A job at a fixed time runs once on the days when the clocks change. Others go by what the clock shows.
    private let isAtFixedTime: Bool
    private let zone: HostTimeZone

    init(_ text: String, timeZone: String?) throws(Problem) {
        let lowered = text.utf8.count <= Self.byteLimit ? text.withoutOuterSpaces.lowercased() : ""
        let parts = (Self.nicknames[lowered] ?? lowered).split(whereSeparator: \.isWhitespace).map {
            $0 == "?" ? "*" : $0
        }
        guard parts.count == Self.fields.count else {
            throw .invalid(
                "field",
                "\"cron\" must have five fields (minute, hour, day, month, weekday), as in \"30 2 * * mon-fri\".")
        }
        var values: [[Int64]] = []
        for (part, field) in zip(parts, Self.fields) { values.append(try Self.values(in: part, of: field)) }
        minutes = values[0]
        hours = values[1]
        days = Set(values[2])
        months = Set(values[3])
        weekdays = Set(values[4].map { $0 % 7 })
        takesEitherDay = parts[2].first != "*" && parts[4].first != "*"
        isAtFixedTime = parts[0].first != "*" && parts[1].first != "*"
        zone = try HostTimeZone(stored: timeZone ?? "UTC")
    }

    /// Nil for a day that never comes, such as 30 February.
    func next(after time: UnixMilliseconds) -> UnixMilliseconds? {
        let after = min(max(time / 1000, 0), Int64(UInt32.max) * 16)
        let today = (after + zone.offset(at: after)) / Self.day
        for day in today..<today + Self.searchDays where runs(on: day) {
            if let next = instants(on: day).filter({ $0 > after }).min() { return next * 1000 }
        }
        return nil
    }

    private func runs(on day: Int64) -> Bool {
        let date = CivilDate(daysSince1970: day)
        let isDay = days.contains(date.day)
        let isWeekday = weekdays.contains((day + 4) % 7)
        return months.contains(date.month) && (takesEitherDay ? isDay || isWeekday : isDay && isWeekday)
    }

    /// In seconds since 1970.
    private func instants(on day: Int64) -> [Int64] {
        let readings = hours.flatMap { hour in minutes.map { day * Self.day + hour * 3600 + $0 * 60 } }
        var early = (day - 1) * Self.day
        var change = (day + 2) * Self.day
        let before = zone.offset(at: early)
        let after = zone.offset(at: change)
        guard before != after else { return readings.map { $0 - before } }
        while change - early > 1 {
            let middle = (early + change) / 2
            if zone.offset(at: middle) == before { early = middle } else { change = middle }
        }
        return readings.flatMap { reading in
            let shown = [reading - before].filter { $0 < change } + [reading - after].filter { $0 >= change }
            return isAtFixedTime ? [shown.first ?? change] : shown
        }
    }

    private static func values(in text: Substring, of field: Field) throws(Problem) -> [Int64] {
        func number(_ word: Substring) -> Int? {
            let value = field.words.firstIndex { word.hasPrefix($0) && word.allSatisfy(\.isLetter) }
            return (value.map { $0 + field.range.lowerBound } ?? Int(word)).flatMap { field.range ~= $0 ? $0 : nil }
        }
        var values: Set<Int> = []
        for item in text.split(separator: ",", omittingEmptySubsequences: false) {
            let parts = item.split(separator: "/", omittingEmptySubsequences: false)
            var ends = parts[0].split(separator: "-", omittingEmptySubsequences: false).map(number)
            if parts[0] == "*" { ends = [field.range.lowerBound] }
            if ends.count == 1 { ends.append(parts[0] == "*" || parts.count == 2 ? field.range.upperBound : ends[0]) }
            // Sunday ends a range such as fri-sun.
            if field.range.upperBound == 7, ends[1] == 0, ends[0] != 0 { ends[1] = 7 }
            guard parts.count <= 2, ends.count == 2, let first = ends[0], let last = ends[1], first <= last,
                let step = parts.count == 2 ? UInt8(parts[1]) : 1, step > 0
            else {
                throw .invalid(
                    "field",
                    "The \(field.name) in \"cron\" cannot be \"\(item)\". Use *, numbers from \(field.range.lowerBound) to "
                        + "\(field.range.upperBound), rising ranges, lists and /steps.")
            }
            values.formUnion(stride(from: first, through: last, by: Int(step)))
        }
        return values.sorted().map(Int64.init)
    }
}
