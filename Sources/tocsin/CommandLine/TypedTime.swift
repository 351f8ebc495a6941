import Foundation
import TocsinKit
import TocsinModel

/// Reads a time as people type it: `22:00`, `9am`, `tomorrow 6:30pm`, `sat 02:00`, `2027-10-25 09:00`, `in 2h` or
/// RFC 3339.
struct TypedTime {
    private static let day: Int64 = 86_400_000
    /// In their order from 1 January 1970.
    private static let weekdays = ["thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday"]
    /// Longer lengths are mistakes, and could overflow.
    private static let secondsLimit = 100 * 366 * 86400

    let now: Timestamp
    let zone: TimeZone

    init(now: Timestamp = .now, zone: TimeZone = .current) {
        self.now = now
        self.zone = zone
    }

    /// A time of day or a weekday means the first such after `start`, or else after now.
    func parse(_ text: String, for option: Option, after start: Timestamp? = nil) throws -> Timestamp {
        if let exact = Timestamp(parsing: text) { return exact }
        let phrase = text.lowercased().split(whereSeparator: \.isWhitespace).joined(separator: " ")
        guard let time = relative(phrase) ?? local(phrase, after: start ?? now) else {
            throw CommandError.usage(
                "\(option.spelling) needs a time such as 22:00, \"tomorrow 9am\", \"sat 02:00\", \"2027-10-25 09:00\" "
                    + "or \"in 2h\", not \(String(reflecting: text)).")
        }
        return time
    }

    /// The end that one of two options gives, as a length or as a time. Nil if neither is given.
    func end(in call: Invocation, length: Option, until: Option, after start: Timestamp? = nil) throws -> Timestamp? {
        guard !call.has(length) || !call.has(until) else {
            throw CommandError.usage("give \(length.spelling) or \(until.spelling), and not both.")
        }
        if let seconds = try call.seconds(length) {
            guard (1...Self.secondsLimit).contains(seconds) else {
                throw CommandError.usage("\(length.spelling) must be from a second to a hundred years.")
            }
            let end = Timestamp(milliseconds: (start ?? now).milliseconds + Int64(seconds) * 1000)
            guard end > now else { throw CommandError.usage("that time was over at \(end.localText).") }
            return end
        }
        let start = max(start ?? now, now)
        guard let end = try call[until].map({ try parse($0, for: until, after: start) }) else { return nil }
        guard end > start else {
            throw CommandError.usage("\(until.spelling) is \(end.localText), and must be after \(start.localText).")
        }
        return end
    }

    private func relative(_ phrase: String) -> Timestamp? {
        if phrase == "now" { return now }
        guard let prefix = ["in ", "+"].first(where: phrase.hasPrefix),
            let seconds = TimeSpan.seconds(in: String(phrase.dropFirst(prefix.count))), seconds <= Self.secondsLimit
        else { return nil }
        return Timestamp(milliseconds: now.milliseconds + Int64(seconds) * 1000)
    }

    private func local(_ phrase: String, after start: Timestamp) -> Timestamp? {
        let firstDay = dayNumber(of: start)
        func next(_ time: Int64, among days: [Int64]) -> Timestamp? {
            days.map { instant(onDay: $0, at: time) }.first { $0 > start }
        }
        if let time = Self.timeOfDay(phrase) { return next(time, among: [firstDay, firstDay + 1]) }
        let word = phrase.first?.isNumber == true ? phrase.prefix(10) : phrase.prefix(while: \.isLetter)
        let rest = phrase.dropFirst(word.count).drop { " at".contains($0) }
        guard let time = rest.isEmpty ? 0 : Self.timeOfDay(String(rest)) else { return nil }
        if let date = Timestamp(parsing: "\(word)T00:00:00Z") {
            return instant(onDay: date.milliseconds / Self.day, at: time)
        }
        if word == "today" { return instant(onDay: dayNumber(of: now), at: time) }
        if word == "tomorrow" { return instant(onDay: dayNumber(of: now) + 1, at: time) }
        guard word.count >= 3, let weekday = Self.weekdays.firstIndex(where: { $0.hasPrefix(word) }) else { return nil }
        return next(time, among: (firstDay...firstDay + 7).filter { $0 % 7 == weekday })
    }

    /// In milliseconds since midnight. A bare number is refused, since it could as well be a length.
    private static func timeOfDay(_ phrase: String) -> Int64? {
        if phrase == "noon" { return day / 2 }
        if phrase == "midnight" { return day }
        let digits = phrase.prefix { $0.isASCII && $0.isNumber || $0 == ":" }
        let suffix = phrase.dropFirst(digits.count).drop { $0 == " " }
        let parts = digits.split(separator: ":", omittingEmptySubsequences: false)
        let numbers = parts.compactMap { Int64($0) }
        guard numbers.count == parts.count, numbers.count <= 3, var hour = numbers.first,
            parts.dropFirst().allSatisfy({ $0.count == 2 }), numbers.allSatisfy({ $0 < 60 })
        else { return nil }
        if suffix == "am" || suffix == "pm" {
            guard (1...12).contains(hour) else { return nil }
            hour = hour % 12 + (suffix == "pm" ? 12 : 0)
        } else if !suffix.isEmpty || numbers.count == 1 {
            return nil
        }
        let padded = numbers + [0, 0]
        let time = ((hour * 60 + padded[1]) * 60 + padded[2]) * 1000
        return time <= day ? time : nil
    }

    private func dayNumber(of time: Timestamp) -> Int64 {
        (time.milliseconds + offset(at: time.milliseconds)) / Self.day
    }

    /// A time that the clocks show twice is the first, and one that they skip is moved on by the step.
    private func instant(onDay day: Int64, at time: Int64) -> Timestamp {
        let shown = day * Self.day + time
        let candidates = [-Self.day, Self.day].map { shown - offset(at: shown + $0) }
        return Timestamp(milliseconds: candidates.first { $0 + offset(at: $0) == shown } ?? candidates[0])
    }

    private func offset(at milliseconds: Int64) -> Int64 {
        Int64(zone.secondsFromGMT(for: Timestamp(milliseconds: milliseconds).date)) * 1000
    }
}
