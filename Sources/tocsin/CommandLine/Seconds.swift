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
    static func text(_ seconds: Int) -> String {
        for (length, unit) in [(86400, "d"), (3600, "h"), (60, "m")] where seconds > 0 && seconds.isMultiple(of: length)
        {
            return "\(seconds / length)\(unit)"
        }
        return "\(seconds)s"
    }
}
