import TocsinModel

/// When a message is to be delivered, as people write it: `90s`, `1h30m`, `2 days`, Unix seconds or an RFC 3339 time.
package enum DelayText: Equatable {
    case after(seconds: Int)
    case at(Timestamp)

    package init?(_ text: String) {
        if let seconds = UInt32(text) {
            // No Unix time that is still to come is as small as a year's seconds.
            self =
                seconds < 1_000_000_000
                ? .after(seconds: Int(seconds)) : .at(Timestamp(milliseconds: Int64(seconds) * 1000))
        } else if let time = Timestamp(parsing: text) {
            self = .at(time)
        } else if let seconds = Self.seconds(in: text.lowercased().filter { $0 != " " }[...]) {
            self = .after(seconds: seconds)
        } else {
            return nil
        }
    }

    private static let units: [(names: [Substring], seconds: Double)] = [
        (["s", "sec", "secs", "second", "seconds"], 1), (["m", "min", "mins", "minute", "minutes"], 60),
        (["h", "hr", "hrs", "hour", "hours"], 3600), (["d", "day", "days"], 86400), (["w", "week", "weeks"], 604_800),
    ]

    private static func seconds(in text: Substring) -> Int? {
        var (rest, total) = (text, 0.0)
        repeat {
            let number = rest.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
            let name = rest[number.endIndex...].prefix(while: \.isLetter)
            guard let count = Double(number), let unit = units.first(where: { $0.names.contains(name) }) else {
                return nil
            }
            total += count * unit.seconds
            rest = rest[name.endIndex...]
        } while !rest.isEmpty
        return Int(exactly: total.rounded())
    }
}
