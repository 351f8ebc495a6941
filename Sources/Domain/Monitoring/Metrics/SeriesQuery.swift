import TocsinAccounts
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Which of a user's series to read, and how to put them together.
package struct SeriesQuery: Sendable {
    static let tagLimit = 16

    let measurement: String
    let field: String
    let groupBy: [String]
    let filter: [String: String]
    /// The minutes that begin in this range count. Windows begin at multiples of their length since 1970.
    var range: Range<UnixMilliseconds> = 0..<0
    private(set) var windowMilliseconds = MetricLimits.minute

    package init(measurement: String, field: String, groupBy: [String], filter: [String: String]) throws(Problem) {
        guard !measurement.isEmpty, !field.isEmpty else {
            throw .invalid("field", "Give a \"measurement\" and a \"field\". GET /api/v1/measurements lists them.")
        }
        let texts = [measurement, field] + groupBy + filter.keys + filter.values
        guard groupBy.count <= Self.tagLimit,
            texts.reduce(0, { $0 + $1.utf8.count + 1 }) <= 2 * MetricLimits.seriesBytes
        else {
            throw .invalid(
                "field",
                "Group by \(Self.tagLimit) tags at most, and keep all names within \(2 * MetricLimits.seriesBytes) bytes."
            )
        }
        self.measurement = measurement
        self.field = field
        self.groupBy = groupBy
        self.filter = filter
    }

    /// Without a start it covers the hour before its stop, and without a stop everything since its start.
    package mutating func cover(start: Timestamp?, stop: Timestamp?, everySeconds: Int?, at now: UnixMilliseconds)
        throws(Problem)
    {
        let seconds = everySeconds ?? 60
        guard (60...366 * 86400).contains(seconds), seconds.isMultiple(of: 60) else {
            throw .invalid(
                "parameter", "\"everySeconds\" must be a multiple of 60, since summaries are kept by the minute.")
        }
        let end = stop?.milliseconds ?? .max
        let beginning = start?.milliseconds ?? (stop?.milliseconds ?? now) - 60 * MetricLimits.minute
        guard beginning <= end else { throw .invalid("parameter", "\"start\" must come before \"stop\".") }
        range = beginning.rounded(downTo: MetricLimits.minute)..<end
        windowMilliseconds = Int64(seconds) * 1000
    }

    /// The values of the tags that are grouped by, or nil for a series that the filter leaves out.
    func group(of tagSet: TagSet) -> [String]? {
        let tags = tagSet.values
        return filter.allSatisfy { tags[$0] ?? "" == $1 } ? groupBy.map { tags[$0] ?? "" } : nil
    }
}

/// Merges the records that a query reads.
struct SeriesTable: Sendable {
    static let byteLimit = 32 << 20

    let query: SeriesQuery
    private var groups: [[String]: Int] = [:]
    /// For each group, by when they begin.
    private var windows: [[UnixMilliseconds: Summary]] = []
    private var groupIndices: [TagSet: Int?] = [:]
    private var byteCount = 0

    init(_ query: SeriesQuery) { self.query = query }

    var byGroup: [[String]: [UnixMilliseconds: Summary]] { groups.mapValues { windows[$0] } }

    var series: [Series] {
        byGroup.sorted { $0.key.lexicographicallyPrecedes($1.key) }.map { group, windows in
            Series(
                tags: Dictionary(zip(query.groupBy, group)) { first, _ in first },
                points: windows.sorted { $0.key < $1.key }.map { $1.point(at: $0) })
        }
    }

    mutating func add(_ rows: [Row<MeasurementID, SummariesName, [UInt8]>]) throws(Problem) {
        for row in rows {
            let start = SummaryEntry.minute(of: row.stamp).rounded(downTo: query.windowMilliseconds)
            var reader = ByteReader(row.value)
            while let entry = try? SummaryEntry(from: &reader) {
                guard entry.field == query.field, let index = groupIndex(of: entry.tags),
                    let summary = try? Summary(wireBytes: entry.summary)
                else { continue }
                byteCount -= windows[index][start]?.byteCount ?? 0
                windows[index][start, default: Summary()].merge(summary)
                byteCount += windows[index][start]?.byteCount ?? 0
            }
            guard byteCount <= Self.byteLimit else {
                throw .tooMuchData("has too many points. Ask for less time, longer windows or fewer groups")
            }
        }
    }

    private mutating func groupIndex(of tags: TagSet) -> Int? {
        if let known = groupIndices[tags] { return known }
        if groupIndices.count >= 2 * MetricLimits.seriesCount { groupIndices = [:] }
        let index = query.group(of: tags).map { group in
            if let index = groups[group] { return index }
            groups[group] = windows.count
            windows.append([:])
            byteCount += group.reduce(64) { $0 + 16 + $1.utf8.count }
            return windows.count - 1
        }
        groupIndices[tags] = index
        return index
    }
}

extension Problem {
    static func tooMuchData(_ predicate: String) -> Problem {
        Problem(status: 400, code: "too_much_data", detail: "The query \(predicate).")
    }
}
