import CCurl

package enum HTTPDate {
    /// Reads any of HTTP's forms of a date, such as `Sun, 06 Nov 1994 08:49:37 GMT`, as milliseconds since 1970.
    package static func milliseconds(parsing text: String) -> Int64? {
        let seconds = Int64(curl_getdate(text, nil))
        let (milliseconds, overflows) = seconds.multipliedReportingOverflow(by: 1000)
        return seconds < 0 || overflows ? nil : milliseconds
    }
}
