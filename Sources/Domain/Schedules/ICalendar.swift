import TocsinModel
import TocsinRecords
import TocsinReplication

/// Writes shifts in the format of RFC 5545. Each is an event of its own in UTC, so no app has rules or zones to misread.
package struct ICalendar {
    private static let lineByteLimit = 75

    private var text: [UInt8] = []

    package init(name: String) {
        add("BEGIN:VCALENDAR")
        add("VERSION:2.0")
        add("PRODID:-//Tocsin//On call//EN")
        add("X-WR-CALNAME:" + Self.escaped(name))
        add("REFRESH-INTERVAL;VALUE=DURATION:PT1H")
        add("X-PUBLISHED-TTL:PT1H")
    }

    /// - Parameter id: It must be the same for one shift at every node, and at every fetch.
    package mutating func addEvent(id: String, summary: String, period: Period, editedAt: UnixMilliseconds) {
        // The format has no fractions of a second, and an event must end after it starts.
        guard period.lowerBound / 1000 < period.upperBound / 1000 else { return }
        add("BEGIN:VEVENT")
        add("UID:\(id)@tocsin")
        add("DTSTAMP:" + Self.text(of: editedAt))
        add("DTSTART:" + Self.text(of: period.lowerBound))
        add("DTEND:" + Self.text(of: period.upperBound))
        add("SUMMARY:" + Self.escaped(summary))
        add("TRANSP:TRANSPARENT")
        add("END:VEVENT")
    }

    package var bytes: [UInt8] { text + "END:VCALENDAR\r\n".utf8 }

    /// A long line is folded between characters.
    private mutating func add(_ line: String) {
        var length = 0
        for scalar in line.unicodeScalars {
            if length + scalar.utf8.count > Self.lineByteLimit {
                text += "\r\n ".utf8
                length = 1
            }
            text += scalar.utf8
            length += scalar.utf8.count
        }
        text += "\r\n".utf8
    }

    private static func text(of time: UnixMilliseconds) -> String {
        Timestamp(milliseconds: time).description.prefix(19).filter { $0 != "-" && $0 != ":" } + "Z"
    }

    private static func escaped(_ text: String) -> String {
        text.unicodeScalars.map { scalar -> String in
            switch scalar {
            case "\\", ";", ",": "\\\(scalar)"
            case "\n", "\u{2028}", "\u{2029}": "\\n"
            default: scalar.properties.generalCategory == .control ? " " : String(scalar)
            }
        }.joined()
    }
}
