import TocsinModel

/// Lengths of time in options and in tables.
enum Seconds {
    static func parse(_ text: String, for option: String) throws -> Int {
        guard let seconds = TimeSpan.seconds(in: text) else {
            throw CommandError.usage(
                "--\(option) needs a length of time such as 90s, 15m, 12h, 30d or 2w, not \(String(reflecting: text)).")
        }
        return seconds
    }

    /// In the greatest unit that is exact.
    static func text(_ seconds: Int) -> String {
        let unit = [(86400, "d"), (3600, "h"), (60, "m")].first { seconds > 0 && seconds.isMultiple(of: $0.0) }
        return unit.map { "\(seconds / $0.0)\($0.1)" } ?? "\(seconds)s"
    }
}
