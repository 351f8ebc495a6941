import TocsinHTTP

enum RetryAfter {
    /// Reads seconds, or a date such as `Sun, 06 Nov 1994 08:49:37 GMT`. `now` is in milliseconds since 1970.
    ///
    /// Nil for anything else, and for a date that has passed, which says more about clocks than about when to retry.
    static func parse(_ text: String?, now: Int64) -> Duration? {
        guard let text else { return nil }
        if let seconds = UInt32(text) { return .seconds(seconds) }
        guard let date = HTTPDate.milliseconds(parsing: text), date > now else { return nil }
        return .milliseconds(date - now)
    }
}
