import Foundation
import TocsinKit
import TocsinModel

/// A report as a terminal shows it.
extension ReviewReport {
    private static let barWidth = 30

    var text: String {
        let heading = "From \(text(of: start)) until \(text(of: end)), \(timeZone). Night is \(night).".printable + "\n"
        guard totals != Figures() else { return heading + "\nThere were no incidents and no pages.\n" }
        var sections = [heading, summary, topicTable]
        if !people.isEmpty { sections.append(peopleTable) }
        if !keys.isEmpty { sections.append(keyTable) }
        return (sections + [dayTable]).joined(separator: "\n")
    }

    private var summary: String {
        let lines = labelledLines([
            "Incidents":
                "\(totals.incidents): \(totals.acknowledged) acknowledged, \(totals.resolved) resolved, "
                + "\(totals.unanswered) ran out unanswered",
            "Pages": "\(totals.pages), of which \(totals.nightPages) at night",
            "To acknowledge": totals.timeToAcknowledge?.text, "To resolve": totals.timeToResolve?.text,
        ])
        return lines.map { $0 + "\n" }.joined()
    }

    private var topicTable: String {
        var table = Table(headings: [
            "TOPIC", "INCIDENTS", "UNANSWERED", "PAGES", "AT NIGHT", "MEDIAN ACK", "MEDIAN RESOLVE",
        ])
        for row in topics {
            let figures = row.figures
            let counts = [figures.incidents, figures.unanswered, figures.pages, figures.nightPages].map { "\($0)" }
            let medians = [figures.timeToAcknowledge, figures.timeToResolve].map { times in
                times.map { Seconds.roughText(Int($0.medianSeconds)) } ?? "-"
            }
            table.add([row.name] + counts + medians)
        }
        return table.description
    }

    private var peopleTable: String {
        var table = Table(headings: ["PERSON", "PAGES", "AT NIGHT", "NIGHTS", "INCIDENTS", "ACKNOWLEDGED"])
        for row in people {
            table.add(
                [row.name] + [row.pages, row.nightPages, row.nights, row.incidents, row.acknowledged].map { "\($0)" })
        }
        return table.description + (unnamedPages > 0 ? "\(unnamedPages) more pages went to other subscribers.\n" : "")
    }

    private var keyTable: String {
        var table = Table(headings: ["NOISIEST KEY", "TOPIC", "INCIDENTS", "MESSAGES", "PAGES", "TITLE"])
        for row in keys.prefix(10) {
            let key = row.key.count > 40 ? row.key.prefix(39) + "…" : row.key
            table.add([key, row.topicName] + [row.incidents, row.messages, row.pages].map { "\($0)" } + [row.title])
        }
        return table.description
    }

    private var dayTable: String {
        let most = max(days.map(\.figures.incidents).max() ?? 0, Self.barWidth)
        var table = Table(headings: ["DAY", "PAGES", "AT NIGHT", "INCIDENTS"])
        for row in days {
            let figures = row.figures
            let length = max(0, (figures.incidents * Self.barWidth + most - 1) / most)
            let count = "\(figures.incidents)"
            let bar =
                length == 0 ? count : count.padded(to: "\(most)".count + 1) + String(repeating: "█", count: length)
            table.add([row.date, "\(figures.pages)", "\(figures.nightPages)", bar])
        }
        return table.description
    }

    /// To the minute, by the report's clocks.
    private func text(of time: Timestamp) -> String {
        let offset = TimeZone(identifier: timeZone)?.secondsFromGMT(for: time.date) ?? 0
        let shown = Timestamp(milliseconds: time.milliseconds + Int64(offset) * 1000)
        return shown.description.prefix(16).replacingOccurrences(of: "T", with: " ")
    }
}

extension ReviewReport.Times {
    fileprivate var text: String {
        let parts = [("median", medianSeconds), ("9 in 10 within", p90Seconds), ("longest", longestSeconds)]
        return parts.map { "\($0) \(Seconds.roughText(Int($1)))" }.joined(separator: ", ")
    }
}
