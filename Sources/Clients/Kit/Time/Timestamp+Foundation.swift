import Foundation
import TocsinModel

extension Timestamp {
    package static var now: Timestamp { Timestamp(milliseconds: Int64(Date().timeIntervalSince1970 * 1000)) }

    /// Whether it lies within the last five seconds on the device's clock.
    var isRecent: Bool { (0...5000).contains(Self.now.milliseconds - milliseconds) }

    /// The same instant as Foundation has it.
    public var date: Date { Date(timeIntervalSince1970: Double(milliseconds) / 1000) }

    /// Reads an HTTP date, such as `Sun, 06 Nov 1994 08:49:37 GMT`.
    init?(header: String) {
        let months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
        let words = header.split(separator: " ").map(String.init)
        guard words.count == 6, let month = months.firstIndex(of: words[2]) else { return nil }
        self.init(parsing: "\(words[3])-\(String(month + 101).dropFirst())-\(words[1])T\(words[4])Z")
    }
}

extension Int64 {
    /// In milliseconds.
    static let hour: Int64 = 3_600_000
    static let day = 24 * hour
}
