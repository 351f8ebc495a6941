/// A length of time as people write it: `30`, `90s`, `1h30m` or `2 days`.
package enum TimeSpan {
    private static let units: [(names: [Substring], seconds: Double)] = [
        (["s", "sec", "secs", "second", "seconds"], 1), (["m", "min", "mins", "minute", "minutes"], 60),
        (["h", "hr", "hrs", "hour", "hours"], 3600), (["d", "day", "days"], 86400), (["w", "week", "weeks"], 604_800),
    ]

    /// Writes the time in the greatest unit that is exact.
    package static func text(_ seconds: Int) -> String {
        for (length, unit) in [(86400, "d"), (3600, "h"), (60, "m")] where seconds > 0 && seconds.isMultiple(of: length)
        {
            return "\(seconds / length)\(unit)"
        }
        return "\(seconds)s"
    }

    /// A bare number is seconds.
    package static func seconds(in text: String) -> Int? {
        if let seconds = UInt32(text) { return Int(seconds) }
        var rest = text.lowercased().filter { $0 != " " }[...]
        var total = 0.0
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
