/// A day of the Gregorian calendar, from the year 0 on.
package struct CivilDate {
    package var year: Int64
    package var month: Int64
    package var day: Int64

    /// False for the likes of 30 February.
    var exists: Bool { day <= daysInYear(before: month + 1) - daysInYear(before: month) }

    var daysSinceYearZero: Int64 { Self.days(beforeYear: year) + daysInYear(before: month) + day - 1 }

    private static func days(beforeYear year: Int64) -> Int64 {
        year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400
    }

    private func daysInYear(before month: Int64) -> Int64 {
        // This quotient steps by the months' lengths, as if February had 30 days.
        let days = (367 * month - 362) / 12
        let isLeapYear = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
        return month <= 2 ? days : days - (isLeapYear ? 1 : 2)
    }
}

extension CivilDate {
    package init(daysSince1970 days: Int64) { self.init(daysSinceYearZero: days + 719_528) }

    /// The first day of a month. Month 13 is the next year's January.
    package static func daysSince1970(year: Int64, month: Int64) -> Int64 {
        CivilDate(year: year, month: month, day: 1).daysSinceYearZero - 719_528
    }

    init(daysSinceYearZero days: Int64) {
        // 400 years have 146,097 days. Both estimates are at or just above the truth.
        self.init(year: days * 400 / 146_097 + 1, month: 1, day: 1)
        while Self.days(beforeYear: year) > days { year -= 1 }
        let dayOfYear = days - Self.days(beforeYear: year)
        month = dayOfYear / 29 + 1
        while daysInYear(before: month) > dayOfYear { month -= 1 }
        day = dayOfYear - daysInYear(before: month) + 1
    }
}
