import TocsinEventLoop
import TocsinModel

/// When a message is to be delivered, as people write it: `90s`, `1h30m`, `2 days`, Unix seconds, an RFC 3339 time,
/// or `tomorrow, 10am` in UTC.
enum DelayText: Equatable {
    case after(seconds: Int)
    case at(Timestamp)

    init?(_ text: String, now: Timestamp = Timestamp(milliseconds: SystemClock.wallMilliseconds)) {
        if let seconds = UInt32(text) {
            // No Unix time that is still to come is as small as a year's seconds.
            self =
                seconds < 1_000_000_000
                ? .after(seconds: Int(seconds)) : .at(Timestamp(milliseconds: Int64(seconds) * 1000))
        } else if let time = Timestamp(parsing: text) {
            self = .at(time)
        } else if let seconds = TimeSpan.seconds(
            in: text.lowercased().hasPrefix("in ") ? String(text.dropFirst(3)) : text)
        {
            self = .after(seconds: seconds)
        } else if let time = Self.time(in: text, after: now) {
            self = .at(time)
        } else {
            return nil
        }
    }

    /// From the weekday of 1 January 1970 on.
    private static let weekdays = ["thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday"]

    /// Reads a day, a time of day, or both. A time alone is the next such time, and a day alone keeps the time of now.
    private static func time(in text: String, after now: Timestamp) -> Timestamp? {
        var words = text.lowercased().split { $0 == " " || $0 == "," }.filter { $0 != "at" }
        guard let first = words.first else { return nil }
        let (today, elapsed) = (now.milliseconds / 1000).quotientAndRemainder(dividingBy: 86400)
        let weekday = weekdays.firstIndex { first.count >= 3 && $0.hasPrefix(first) }
        let day = weekday.map { (Int64($0) - today % 7 + 6) % 7 + 1 } ?? ["today": 0, "tomorrow": 1][first]
        if day != nil { words.removeFirst() }
        guard let clock = words.isEmpty ? elapsed : secondsOfDay(in: words.joined()) else { return nil }
        return Timestamp(milliseconds: ((today + (day ?? (clock > elapsed ? 0 : 1))) * 86400 + clock) * 1000)
    }

    /// Reads `10am`, `3:30pm` or `22:15`.
    private static func secondsOfDay(in text: String) -> Int64? {
        let half: Int64? = text.hasSuffix("am") ? 0 : text.hasSuffix("pm") ? 12 : nil
        let parts = text.dropLast(half == nil ? 0 : 2).split(separator: ":", omittingEmptySubsequences: false)
        guard parts.count == 2 || parts.count == 1 && half != nil, let hour = UInt8(parts[0]).map(Int64.init),
            let minute = parts.count == 2 ? UInt8(parts[1]) : 0, minute < 60, hour < (half == nil ? 24 : 13)
        else { return nil }
        return (half.map { hour % 12 + $0 } ?? hour) * 3600 + Int64(minute) * 60
    }
}
