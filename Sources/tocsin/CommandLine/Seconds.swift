import TocsinModel

/// Lengths of time in options and in tables.
enum Seconds {
    static func parse(_ text: String, for option: Option) throws -> Int {
        guard let seconds = TimeSpan.seconds(in: text) else {
            throw CommandError.usage(
                "\(option.spelling) needs a length of time such as 90s, 15m, 12h, 30d or 2w, "
                    + "not \(String(reflecting: text)).")
        }
        return seconds
    }

    /// Writes the time in the greatest unit that is exact.
    static func text(_ seconds: Int) -> String { TimeSpan.text(seconds) }

    /// Writes the time in its two greatest units, as in `4m 20s`.
    static func roughText(_ seconds: Int) -> String {
        let units = [(86400, "d"), (3600, "h"), (60, "m"), (1, "s")]
        guard let index = units.dropLast().firstIndex(where: { $0.0 <= seconds }) else { return "\(seconds)s" }
        let rest = seconds % units[index].0 / units[index + 1].0
        return "\(seconds / units[index].0)\(units[index].1)" + (rest == 0 ? "" : " \(rest)\(units[index + 1].1)")
    }
}
