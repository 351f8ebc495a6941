import TocsinRecords
import TocsinReplication

/// A stretch of time. Its end is not in it.
package typealias Period = Range<UnixMilliseconds>

package enum Milliseconds {
    package static let hour: Int64 = 3_600_000
    package static let day = 24 * hour
}

// Every list here is in order of time, and has no two items that overlap.
extension [UserShift] {
    package var periods: [Period] { map(\.period) }

    /// The parts of the shifts that lie within some periods.
    package func within(_ periods: [Period]) -> [UserShift] {
        var parts: [UserShift] = []
        var rest = periods[...]
        for shift in self {
            rest = rest.drop { $0.upperBound <= shift.start }
            for period in rest.prefix(while: { $0.lowerBound < shift.end }) where period.overlaps(shift.period) {
                parts.append(UserShift(shift.user, period.clamped(to: shift.period)))
            }
        }
        return parts
    }

    /// The parts of the shifts that lie outside some periods.
    package func outside(_ periods: [Period]) -> [UserShift] { within(periods.gaps(in: .min ..< .max)) }

    /// The upper shifts, and these wherever there is none. Two shifts of one user that touch become one.
    func covered(by upper: [UserShift]) -> [UserShift] {
        var joined: [UserShift] = []
        for shift in (outside(upper.periods) + upper).sorted(by: { $0.start < $1.start }) {
            if let last = joined.last, last.user == shift.user, last.end == shift.start {
                joined[joined.count - 1].period = last.start..<shift.end
            } else {
                joined.append(shift)
            }
        }
        return joined
    }
}

extension [Period] {
    /// The parts of a period that none of these covers. They may be in any order, and may overlap.
    package func gaps(in whole: Period) -> [Period] {
        var gaps: [Period] = []
        var start = whole.lowerBound
        for period in sorted(by: { $0.lowerBound < $1.lowerBound }) where period.overlaps(whole) {
            if start < period.lowerBound { gaps.append(start..<period.lowerBound) }
            start = Swift.max(start, period.upperBound)
        }
        if start < whole.upperBound { gaps.append(start..<whole.upperBound) }
        return gaps
    }
}
