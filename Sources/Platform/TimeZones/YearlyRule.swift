import TocsinModel

/// The rule that ends a zone's file, in the syntax of POSIX's `TZ`, such as `CET-1CEST,M3.5.0,M10.5.0/3`.
struct YearlyRule: Sendable {
    /// A reading of the local clock that comes once a year.
    private struct Change {
        enum Day {
            /// `M3.5.0` is the last Sunday of March.
            case weekday(month: Int64, week: Int64, weekday: Int64)
            /// `J60` is 1 March in every year.
            case withoutLeapDay(Int64)
            /// `0` is 1 January.
            case fromZero(Int64)
        }

        let day: Day
        /// From that day's midnight. It may be negative, or longer than a day.
        let seconds: Int64

        init?(_ text: Substring) {
            let parts = text.split(separator: "/")
            guard let date = parts.first, let seconds = parts.count == 1 ? 7200 : YearlyRule.seconds(parts[1]) else {
                return nil
            }
            let numbers = date.drop(while: \.isLetter).split(separator: ".").compactMap { UInt16($0).map(Int64.init) }
            switch (date.first, numbers.count) {
            case ("M", 3) where (1...12).contains(numbers[0]):
                day = .weekday(month: numbers[0], week: numbers[1], weekday: numbers[2])
            case ("J", 1): day = .withoutLeapDay(numbers[0])
            case (_, 1): day = .fromZero(numbers[0])
            default: return nil
            }
            self.seconds = seconds
        }

        /// In seconds since 1970, as if the local clock showed UTC.
        func reading(in year: Int64) -> Int64 {
            func start(ofMonth month: Int64) -> Int64 { CivilDate.daysSince1970(year: year, month: month) }
            var days: Int64
            switch day {
            case .weekday(let month, let week, let weekday):
                let first = start(ofMonth: month)
                // 1 January 1970 was a Thursday.
                days = first + ((weekday - first - 4) % 7 + 7) % 7 + 7 * (week - 1)
                if days >= start(ofMonth: month + 1) { days -= 7 }
            case .withoutLeapDay(let number):
                days = number < 60 ? start(ofMonth: 1) + number - 1 : start(ofMonth: 3) + number - 60
            case .fromZero(let number):
                days = start(ofMonth: 1) + number
            }
            return days * 86_400 + seconds
        }
    }

    /// From 1970 to beyond the year 30000.
    private static let times: ClosedRange<Int64> = 0...(1 << 40)

    private let standardOffset: Int64
    private let summer: (offset: Int64, start: Change, end: Change)?

    init?(_ text: String) {
        let parts = text.split(separator: ",")
        // An abbreviation is letters, or anything in angle brackets. What lies between them are hours west of UTC.
        var isInBrackets = false
        let numbers = (parts.first ?? "").split { character in
            if character == "<" { isInBrackets = true }
            defer { if character == ">" { isInBrackets = false } }
            return isInBrackets || character.isLetter
        }
        let offsets = numbers.compactMap(Self.seconds).map { -$0 }
        guard let standard = offsets.first, offsets.count == numbers.count else { return nil }
        standardOffset = standard
        if parts.count == 1 {
            summer = nil
        } else {
            guard parts.count == 3, let start = Change(parts[1]), let end = Change(parts[2]) else { return nil }
            summer = (offsets.count > 1 ? offsets[1] : standard + 3600, start, end)
        }
    }

    func offset(at seconds: Int64) -> Int64 {
        guard let summer else { return standardOffset }
        let time = min(max(seconds, Self.times.lowerBound), Self.times.upperBound)
        let year = CivilDate(daysSince1970: (time + standardOffset) / 86_400).year
        let start = summer.start.reading(in: year) - standardOffset
        let end = summer.end.reading(in: year) - summer.offset
        let isSummer = start < end ? (start..<end).contains(time) : !(end..<start).contains(time)
        return isSummer ? summer.offset : standardOffset
    }

    /// Reads `[+-]hours[:minutes[:seconds]]`.
    private static func seconds(_ text: Substring) -> Int64? {
        let parts = text.drop { $0 == "+" || $0 == "-" }.split(separator: ":")
        let numbers = parts.compactMap { UInt8($0).map(Int64.init) }
        guard (1...3).contains(parts.count), numbers.count == parts.count else { return nil }
        let units: [Int64] = [3600, 60, 1]
        let length = zip(numbers, units).map { $0 * $1 }.reduce(0, +)
        return text.first == "-" ? -length : length
    }
}
