import Foundation
import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let team = Option("team", "TEAM", "Only this team's topics")
    fileprivate static let topic = Option("topic", "TOPIC", "Only this topic", suggestions: .topics)
    fileprivate static let last = Option("last", "30d", "Start this long ago (7d)")
    fileprivate static let start = Option("start", "DATE", "Start then, as in 2027-10-25 or \"2027-10-25 09:00\"")
    fileprivate static let end = Option("end", "DATE", "End just before then (now)")
    fileprivate static let night = Option("night", "22:00-07:00", "The hours that count as night")
    fileprivate static let csv = Option(
        "csv", "TABLE", "Print one table as CSV: topics, people, keys or days",
        suggestions: .cases(of: ReportTable.self))
}

@CoreActor
enum ReportCommand {
    static let command = Command(
        "report", "Sum up incidents and pages for the weekly review",
        options: [.team, .topic, .last, .start, .end, .timeZone, .night, .csv, .url, .json],
        details: """
              tocsin report --team ops
              tocsin report --team ops --start 2027-10-01 --end 2027-11-01 --csv people > october.csv

            It covers the incidents that were opened in the period, as they stood at its end, and the pages that were
            made in it. Dates, days and nights are by the clocks of --time-zone.
            """,
        footer: LocalClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let table: ReportTable? = try call.choice(.csv)
        guard table == nil || !call.has(.json) else { throw CommandError.usage("give --csv or --json, and not both.") }
        guard !call.has(.last) || !(call.has(.start) || call.has(.end)) else {
            throw CommandError.usage("--last ends now, so it does not go with --start or --end.")
        }
        let path = "/api/v1/reports".adding(query: [
            "team": call[.team], "topic": call[.topic], "start": try call[.start] ?? call.time(ago: .last)?.description,
            "end": call[.end], "timeZone": call.timeZoneName, "night": call[.night],
            "format": table == nil ? nil : "csv", "table": table?.rawValue,
        ])
        let client = try NodeClient(call, as: .user())
        let body = try await Wording(options: call.has(.last) ? ["start": .last] : [:]).apply {
            try await client.send("GET", path)
        }
        guard table == nil else {
            // A file gets the bytes as they are, and a terminal nothing that could drive it.
            let text = String(decoding: body, as: UTF8.self)
            let lines = text.components(separatedBy: "\r\n").map(\.printable)
            _ = try Terminal.print(Terminal.output.isInteractive ? lines.joined(separator: "\n") : text)
            return
        }
        let report = try JSON.decode(ReviewReport.self, from: body)
        _ = try Terminal.print(call.has(.json) ? Invocation.jsonLine(report) : report.text)
        for topic in report.topics {
            if let time = topic.keptSince { warn("\(topic.name) keeps nothing from before \(time.localText).") }
            if let time = topic.readUntil {
                warn(
                    "\(topic.name) is counted only until \(time.localText). Ask for a shorter period, or for it alone.")
            }
        }
    }
}
