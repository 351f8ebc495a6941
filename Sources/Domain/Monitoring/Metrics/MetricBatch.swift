import TocsinAccounts
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// The points of one write, boiled down to a summary for each series and minute. Making one does no I/O.
struct MetricBatch: Sendable {
    struct Series: Sendable {
        let name: SeriesName
        let id: UInt64
        let firstLineStart: Int
        var valueCount = 0
    }

    /// What was left out, and why the first of it was.
    struct Refusals: Sendable {
        private(set) var count = 0
        private(set) var first: (lineStart: Int, reason: String)?

        mutating func add(count: Int = 1, lineStart: Int, reason: @autoclosure () -> String) {
            self.count += count
            if lineStart < first?.lineStart ?? .max { first = (lineStart, reason()) }
        }
    }

    struct Cell: Hashable, Sendable {
        let series: Int
        let minute: UnixMilliseconds
        /// Its points had timestamps. Others are new each time that they are sent.
        let isTimed: Bool
    }

    static let userTag = Point.Text("tocsin_user".utf8)
    static let tooManySeries =
        "a user may have \(MetricLimits.seriesCount) series in two days, and this would be another. Keep ids and "
        + "other values that never repeat out of tags"

    let text: [UInt8]
    let precision: Precision
    /// The time of a point that gives none.
    let now: UnixMilliseconds
    private(set) var series: [Series] = []
    /// In the order in which they first came.
    private(set) var summaries: [(cell: Cell, summary: Summary)] = []
    private(set) var refusals = Refusals()

    /// By measurement and tags, and then by field.
    private var sourceIndices: [[UInt8]: Int] = [:]
    private var seriesIndices: [[Point.Text: Int]] = []
    private var cellIndices: [Cell: Int] = [:]

    init(_ text: [UInt8], precision: Precision, at now: UnixMilliseconds) {
        self.text = text
        self.precision = precision
        self.now = now
        var parser = LineParser(text, precision: precision)
        var point = Point()
        var source = [UInt8]()
        while true {
            do {
                guard try parser.read(into: &point) else { break }
                Self.write(sourceOf: point, to: &source)
                try add(point, from: source, lineStart: parser.lineStart)
            } catch {
                refusals.add(lineStart: parser.lineStart, reason: error.reason)
            }
        }
        cellIndices = [:]
    }

    /// Visits the points that are of a good age, and all of whose series are among the admitted.
    func forEachPoint(admitted: [Bool], _ visit: (Point) -> Void) {
        var parser = LineParser(text, precision: precision)
        var point = Point()
        var source = [UInt8]()
        while true {
            guard let hasPoint = try? parser.read(into: &point) else { continue }
            guard hasPoint else { return }
            Self.write(sourceOf: point, to: &source)
            guard (try? minute(of: point)) != nil, let index = sourceIndices[source] else { continue }
            if point.fields.allSatisfy({ seriesIndices[index][$0.key].map { admitted[$0] } ?? false }) { visit(point) }
        }
    }

    /// Such as `line 3 ("cpu value="): …`.
    func account(ofLineAt start: Int, reason: String) -> String {
        let excerpt = text[start...].prefix(256).prefix { $0 != .lineFeed }.string.cut(toByteCount: 80)
        return "line \(text[..<start].count { $0 == .lineFeed } + 1) (\(excerpt.debugDescription)): \(reason)"
    }

    /// Names have no control characters, so a zero parts them.
    private static func write(sourceOf point: Point, to source: inout [UInt8]) {
        source.removeAll(keepingCapacity: true)
        source += point.measurement
        for tag in point.tags {
            source.append(0)
            source += tag.key
            source.append(0)
            source += tag.value
        }
    }

    private func minute(of point: Point) throws(LineParser.Fault) -> UnixMilliseconds {
        let time = point.nanoseconds.map { $0 / 1_000_000 } ?? now
        guard (now - MetricLimits.ageMilliseconds...now + MetricLimits.leadMilliseconds).contains(time) else {
            let bound =
                time < now
                ? "\(MetricLimits.ageMilliseconds / 3_600_000) hours old"
                : "\(MetricLimits.leadMilliseconds / MetricLimits.minute) minutes ahead"
            throw LineParser.Fault(
                reason: "its time, \(Timestamp(milliseconds: time)), is over \(bound). Check ?precision= and the "
                    + "sender's clock")
        }
        return time.rounded(downTo: MetricLimits.minute)
    }

    private mutating func add(_ point: Point, from source: [UInt8], lineStart: Int) throws(LineParser.Fault) {
        let minute = try minute(of: point)
        guard point.fields.allSatisfy({ source.count + $0.key.count <= MetricLimits.seriesBytes }) else {
            throw LineParser.Fault(
                reason:
                    "the measurement, the tags and a field's key may have \(MetricLimits.seriesBytes) bytes together")
        }
        guard summaries.count < MetricLimits.summaryCount else {
            throw LineParser.Fault(
                reason:
                    "a batch may touch \(MetricLimits.summaryCount) pairs of a series and a minute. Send smaller ones")
        }
        let known = sourceIndices[source]
        guard known != nil || !point.tags.contains(where: { $0.key == Self.userTag }) else {
            throw LineParser.Fault(reason: "the tag \(Self.userTag.string) is Tocsin's own")
        }
        guard known != nil || series.count < MetricLimits.seriesCount else {
            throw LineParser.Fault(reason: Self.tooManySeries)
        }
        let sourceIndex = known ?? seriesIndices.count
        if known == nil {
            sourceIndices[source] = sourceIndex
            seriesIndices.append([:])
        }
        for field in point.fields {
            guard let index = seriesIndices[sourceIndex][field.key] ?? addSeries(point, field, sourceIndex, lineStart)
            else {
                refusals.add(lineStart: lineStart, reason: Self.tooManySeries)
                continue
            }
            series[index].valueCount += 1
            add(field.value, to: Cell(series: index, minute: minute, isTimed: point.nanoseconds != nil))
        }
    }

    private mutating func addSeries(_ point: Point, _ field: Point.Field, _ sourceIndex: Int, _ lineStart: Int) -> Int?
    {
        guard series.count < MetricLimits.seriesCount else { return nil }
        let name = SeriesName(
            measurement: point.measurement.string, tags: TagSet(point.tags.map { ($0.key, $0.value) }),
            field: field.key.string)
        seriesIndices[sourceIndex][field.key] = series.count
        series.append(Series(name: name, id: name.id, firstLineStart: lineStart))
        return series.count - 1
    }

    private mutating func add(_ value: Point.Value, to cell: Cell) {
        let index = cellIndices[cell] ?? summaries.count
        if index == summaries.count {
            cellIndices[cell] = index
            summaries.append((cell, Summary()))
        }
        switch value {
        case .float(let number): summaries[index].summary.add(number)
        case .integer(let number): summaries[index].summary.add(Double(number))
        case .unsigned(let number): summaries[index].summary.add(Double(number))
        case .boolean(let flag): summaries[index].summary.add(flag.description)
        case .string(let text): summaries[index].summary.add(text.string.cut(toByteCount: MetricLimits.valueBytes))
        }
    }
}
