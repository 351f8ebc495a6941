import Foundation
import TocsinKit
import TocsinModel

/// Messages as a terminal shows them. Only the first line of each begins at the margin, so no text can pass for
/// another message.
struct MessageText {
    /// The parameters of ANSI's escape sequence for colours.
    private enum Style: String {
        case bold = "1"
        case dim = "2"
        case underlined = "4"
        case red = "31"
        case boldRed = "1;31"
        case green = "32"
        case yellow = "33"
        case blue = "34"
        case cyan = "36"
    }

    private let hasColour: Bool

    init(environment: [String: String]) {
        hasColour =
            Terminal.output.isInteractive && environment["NO_COLOR"] == nil
            && environment["TERM"] != "dumb"
    }

    /// `entry` adds whether it is read and acknowledged.
    func lines(of message: Message, topic: String?, entry: StoredMessage? = nil) -> String {
        var head = [paint(message.createdAt.localText + "  " + message.id, .dim)]
        if let topic { head.append(paint(topic, .cyan)) }
        if let sender = message.sender {
            head.append(paint("from \(sender.name)" + (sender.token.map { " (\($0))" } ?? ""), .dim))
        }
        if message.priority != 3 {
            head.append(paint("p\(message.priority)", Self.style(ofPriority: message.priority)))
        }
        if let state = message.state { head.append(paint(state.rawValue, state == .firing ? .red : .green)) }
        if entry?.isRead == false { head.append(paint("unread", .blue)) }
        if let acknowledgement = entry?.acknowledgement {
            let isWaiting = entry?.isAcknowledgementWaiting == true
            head.append(paint(isWaiting ? "ack waits in the outbox" : "acked by \(acknowledgement.userName)", .green))
        }
        if !message.tags.isEmpty { head.append(paint(message.tags.map { "#" + $0 }.joined(separator: " "), .dim)) }
        var rest = message.title.isEmpty ? [] : [paint(message.title, .bold)]
        if !message.body.isEmpty {
            rest += message.body.split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" }.map { line in
                line.split(separator: "\t", omittingEmptySubsequences: false).map { String($0).printable }.joined(
                    separator: "\t")
            }
        }
        rest += [message.url, message.attachment?.url].compactMap { $0.map { paint($0, .underlined) } }
        return head.joined(separator: "  ") + "\n" + rest.map { "    \($0)\n" }.joined()
    }

    private static func style(ofPriority priority: Int) -> Style {
        switch priority {
        case 5: .boldRed
        case 4: .yellow
        default: .dim
        }
    }

    private func paint(_ text: String, _ style: Style) -> String {
        hasColour ? "\u{1B}[\(style.rawValue)m\(text.printable)\u{1B}[0m" : text.printable
    }
}

extension Timestamp {
    /// In the user's time zone, to the second.
    var localText: String {
        let shifted = Timestamp(milliseconds: milliseconds + Int64(TimeZone.current.secondsFromGMT(for: date)) * 1000)
        return String(shifted.description.prefix(19).map { $0 == "T" ? " " : $0 })
    }
}
