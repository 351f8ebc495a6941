import Foundation
import TocsinKit

/// Messages as a terminal shows them. Only the first line of each begins at the margin, so no text can pass for
/// another message.
struct MessageText {
    private let hasColour: Bool

    init(environment: [String: String]) {
        hasColour =
            Terminal.output.isInteractive && environment["NO_COLOR", default: ""].isEmpty
            && environment["TERM"] != "dumb"
    }

    /// `entry` adds whether it is read and acknowledged.
    func lines(of message: Message, topic: String?, entry: StoredMessage? = nil) -> String {
        var head = [paint(message.createdAt.localText + "  " + message.id, "2")]
        if let topic { head.append(paint(topic, "36")) }
        if message.priority != 3 {
            head.append(
                paint("p\(message.priority)", message.priority > 3 ? message.priority == 5 ? "1;31" : "33" : "2"))
        }
        if let state = message.state { head.append(paint(state.rawValue, state == .firing ? "31" : "32")) }
        if entry?.isRead == false { head.append(paint("unread", "34")) }
        if let acknowledgement = entry?.acknowledgement {
            let isWaiting = entry?.isAcknowledgementWaiting == true
            head.append(paint(isWaiting ? "ack waits in the outbox" : "acked by \(acknowledgement.userName)", "32"))
        }
        if !message.tags.isEmpty { head.append(paint(message.tags.map { "#" + $0 }.joined(separator: " "), "2")) }
        var rest = message.title.isEmpty ? [] : [paint(message.title, "1")]
        if !message.body.isEmpty {
            rest += message.body.split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" }.map { line in
                line.split(separator: "\t", omittingEmptySubsequences: false).map { String($0).printable }.joined(
                    separator: "\t")
            }
        }
        rest += [message.url, message.attachment?.url].compactMap { $0.map { paint($0, "4") } }
        return head.joined(separator: "  ") + "\n" + rest.map { "    \($0)\n" }.joined()
    }

    private func paint(_ text: String, _ style: String) -> String {
        hasColour ? "\u{1B}[\(style)m\(text.printable)\u{1B}[0m" : text.printable
    }
}

extension Timestamp {
    /// In the user's time zone, to the second.
    var localText: String {
        let shifted = Timestamp(milliseconds: milliseconds + Int64(TimeZone.current.secondsFromGMT(for: date)) * 1000)
        return String(shifted.description.prefix(19).map { $0 == "T" ? " " : $0 })
    }
}
