import TocsinModel

enum RetryAfter {
    private static let months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]

    /// Reads seconds, or a date such as `Sun, 06 Nov 1994 08:49:37 GMT`. `now` is in milliseconds since 1970.
    ///
    /// Nil for anything else, and for a date that has passed, which says more about clocks than about when to retry.
    static func parse(_ text: String?, now: Int64) -> Duration? {
        guard let text else { return nil }
        if let seconds = UInt32(text) { return .seconds(seconds) }
        let words = text.split(separator: " ")
        guard words.count == 6, words[5] == "GMT", let index = months.firstIndex(of: String(words[2])),
            let date = Timestamp(parsing: "\(words[3])-\(index < 9 ? "0" : "")\(index + 1)-\(words[1])T\(words[4])Z"),
            date.milliseconds > now
        else { return nil }
        return .milliseconds(date.milliseconds - now)
    }
}
