import Foundation
import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let team = Option("team", "TEAM", "This team's metrics, and not your own")
    fileprivate static let last = Option("last", "6h", "How far back to look (1h)")
    fileprivate static let every = Option("every", "5m", "The length of each row's window, in whole minutes")
    fileprivate static let groupBy = Option("group-by", "TAGS", "Show each combination of these tags apart")
    fileprivate static let filter = Option("where", "TAG=VALUE,…", "Only series with these tags")
}

@CoreActor
enum MetricsCommand {
    static let command = Command(
        "metrics", "List the measurements that clients have written, or show one over time",
        actions: [
            Action("list", run: list),
            Action(
                "show", [Operand("MEASUREMENT"), Operand("FIELD")], options: [.last, .every, .groupBy, .filter],
                run: show),
        ],
        options: [.team, .url, .json],
        details: "  tocsin metrics show http seconds --last 6h --every 15m --group-by host",
        footer: LocalClient.help)

    private static func list(_ call: Invocation) async throws {
        let path = "/api/v1/measurements".adding(query: ["team": call[.team]])
        let all: [MeasurementOutline] = try await NodeClient(call, as: .user()).items(at: path)
        call.list(all, headings: ["MEASUREMENT", "SERIES", "FIELDS", "TAGS"]) {
            [$0.name, "\($0.seriesCount)", $0.fields.joined(separator: ", "), $0.tags.joined(separator: ", ")]
        }
    }

    private static func show(_ call: Invocation) async throws {
        let path = "/api/v1/series".adding(query: [
            "measurement": call.operands[0], "field": call.operands[1], "team": call[.team],
            "start": try call.time(ago: .last)?.description, "everySeconds": try call.seconds(.every).map { "\($0)" },
            "groupBy": call.words(.groupBy)?.joined(separator: ","),
            "where": call.words(.filter)?.joined(separator: ","),
        ])
        let client = try NodeClient(call, as: .user())
        let page: Page<Series> = try await Wording(options: ["start": .last]).apply {
            try await client.json("GET", path)
        }
        guard !call.has(.json) else { return call.list(page.items, headings: []) { _ in [] } }
        var table = Table(headings: ["TIME", "COUNT", "MEAN", "MIN", "MAX", "P95", "TAGS"])
        for series in page.items {
            let tags = series.tags.map { "\($0.key)=\($0.value)" }.sorted().joined(separator: ",")
            for point in series.points {
                let figures = [point.mean, point.min, point.max, point.p95].map { $0?.shortText ?? "-" }
                table.add([point.time.localText, "\(point.count)"] + figures + [tags.isEmpty ? "-" : tags])
            }
        }
        Terminal.output.write(table.description)
    }
}

extension Double {
    /// With ten significant digits at most, and no zeros after the last of them.
    var shortText: String { String(format: "%.10g", self) }
}
