import Foundation
import TocsinKit
import TocsinModel

extension Option {
    static let timeZone = Option("time-zone", "ZONE", "An IANA name, such as Europe/Berlin (this machine's)")
}

/// Values that several commands take.
extension Invocation {
    /// The zone in `--time-zone`, or else this machine's.
    var timeZoneName: String {
        let own = TimeZone.current.identifier
        return self[.timeZone] ?? (own.contains("/") ? own : "UTC")
    }

    /// The time that lies as long before now as an option says.
    func time(ago option: Option) throws -> Timestamp? {
        guard let seconds = try seconds(option) else { return nil }
        guard (1...366 * 86400).contains(seconds) else {
            throw CommandError.usage("\(option.spelling) must be from a second to 366 days.")
        }
        return Timestamp(milliseconds: Timestamp.now.milliseconds - Int64(seconds) * 1000)
    }

    func priority(_ option: Option) throws -> Int? {
        guard let text = self[option] else { return nil }
        guard let priority = Priority.parse(text) else {
            throw CommandError.usage("\(option.spelling) must be 1 to 5, or min, low, default, high or urgent.")
        }
        return priority
    }

    /// The words of an option that may be repeated, and may have commas. Nil if it is not given, and empty for `none`.
    func words(_ option: Option) -> [String]? {
        guard has(option) else { return nil }
        let words = all(option).flatMap { $0.split(separator: ",") }.map { $0.trimmingCharacters(in: .whitespaces) }
        return words == ["none"] ? [] : words.filter { !$0.isEmpty }
    }
}
