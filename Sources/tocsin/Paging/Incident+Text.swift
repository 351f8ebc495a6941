import TocsinKit
import TocsinModel

/// Incidents as a terminal shows them. The caller makes each line printable.
extension Incident {
    /// It completes the sentence "the incident is".
    var statusText: String {
        var parts = [state.rawValue]
        if state == .acknowledged, let acknowledgedBy { parts[0] += " by \(acknowledgedBy.name)" }
        if state == .snoozed, let snoozedUntil { parts[0] += " until \(snoozedUntil.localText)" }
        guard state != .resolved else { return parts[0] }
        if let assignee { parts.append("assigned to \(assignee.name)") }
        if let silencedUntil { parts.append("silenced until \(silencedUntil.localText)") }
        if flapping == true { parts.append("flapping") }
        if unanswered == true { parts.append("unanswered") }
        if unreachable == true { parts.append("reaching nobody") }
        return parts.joined(separator: ", ")
    }

    /// Its fields, and then its timeline. A note's lines are indented, so that none can pass for an event.
    func lines(topic: String) -> [String] {
        let people = (next ?? []).map(\.name).joined(separator: ", ")
        let fields: [(label: String, value: String?)] = [
            ("Title", title), ("Id", id), ("Topic", topic), ("Key", key), ("Priority", "\(priority)"),
            ("State", statusText), ("Opened", openedAt.localText),
            ("Messages", "\(count), of which \(messageId) is the latest"),
            ("Next page", nextPageAt?.localText), ("Next step", people.isEmpty ? nil : people),
        ]
        var lines = fields.compactMap { field in field.value.map { field.label.padded(to: 11) + $0 } }
        if timeline != nil { lines.append("") }
        for entry in timeline ?? [] {
            lines.append("\(entry.at.localText)  \(entry.event)" + (entry.by.map { " by \($0.name)" } ?? ""))
            lines += (entry.text ?? "").split(whereSeparator: \.isNewline).map { "    \($0)" }
        }
        return lines
    }
}
