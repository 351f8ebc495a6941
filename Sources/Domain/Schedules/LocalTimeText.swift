import TocsinModel
import TocsinReplication
import TocsinTimeZones

/// Writes times as a schedule's people read them.
package struct LocalTimeText {
    /// The most periods that a list names.
    static let listLimit = 8

    private let zone: HostTimeZone?

    /// Nil is UTC.
    package init(in zone: HostTimeZone?) { self.zone = zone }

    package var zoneName: String { zone?.name ?? "UTC" }

    /// Such as `Mon 2027-10-25 09:00`.
    package func callAsFunction(_ time: UnixMilliseconds) -> String {
        let reading = max(0, time + (zone?.offset(at: time / 1000) ?? 0) * 1000)
        let weekday = WeeklyWindow.weekdays[Int(reading / Milliseconds.day % 7)]
        let text = Timestamp(milliseconds: reading).description
        return "\(weekday.prefix(1).uppercased())\(weekday.dropFirst().prefix(2)) \(text.prefix(10)) "
            + text.dropFirst(11).prefix(5)
    }

    /// A line for each of the first few.
    package func lines(of periods: [Period]) -> [String] {
        let rest = periods.count > Self.listLimit ? ["…and \(periods.count - Self.listLimit) more."] : []
        return periods.prefix(Self.listLimit).map { "\(self($0.lowerBound)) to \(self($0.upperBound))" } + rest
    }
}
