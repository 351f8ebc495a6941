/// Quantities as they are written in messages.
enum Phrase {
    /// Such as `0.25 s`, `5 min` or `26 h 10 min`.
    static func time(milliseconds: Int64) -> String {
        guard milliseconds >= 60_000 else { return "\(number(Double(milliseconds) / 1000)) s" }
        let seconds = milliseconds / 1000
        let parts = [
            (seconds / 86400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "min"), (seconds % 60, "s"),
        ]
        return parts.drop { $0.0 == 0 }.prefix(2).filter { $0.0 > 0 }.map { "\($0) \($1)" }.joined(separator: " ")
    }

    static func time(seconds: Int) -> String { time(milliseconds: Int64(seconds) * 1000) }

    /// To four significant digits, or to a whole number if it has more.
    static func number(_ value: Double) -> String {
        guard (1e-4..<1e15).contains(abs(value)) else { return value == 0 ? "0" : value.description }
        var scale = 1.0
        while abs(value) * scale < 1000 { scale *= 10 }
        let rounded = (value * scale).rounded() / scale
        return Int64(exactly: rounded)?.description ?? rounded.description
    }
}
