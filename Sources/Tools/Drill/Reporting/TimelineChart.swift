import TocsinHarness

/// A drill as an SVG: a row for each node with its faults, and under them how long publishes and pushes took.
struct TimelineChart {
    private static let rowHeight = 26
    /// Each bar of a plot stands for the slowest message sent in its stretch of time.
    private static let barPitch = 5

    private let history: History
    private let axis: TimeAxis

    init(_ history: History) {
        self.history = history
        let left = max(64, (history.nodes.map(\.count).max() ?? 0) * 7 + 16)
        axis = TimeAxis(milliseconds: history.duration, left: left)
    }

    var markup: Markup {
        let rowsEnd = (history.nodes.count + 1) * Self.rowHeight
        let firstPushes = history.firstPushes
        let sent = history.publishes.compactMap { publish in publish.attempts.first.map { (publish, $0.span.start) } }
        var plots = [("Publish time at nodes without a fault", "publish", sent.map { ($1, history.stall(of: $0)) })]
        if history.expectsPushes {
            let delays = sent.compactMap { publish, start in
                publish.acceptance.flatMap { firstPushes[$0.message] }.map { (start, max(0, $0 - start)) }
            }
            plots.append(("Time from the first attempt to the push", "push", delays))
        }
        let pitch = TimeAxis.plotPitch
        let bottom = rowsEnd + plots.count * pitch
        let drawn = plots.enumerated().map { plot($1.0, style: $1.1, $1.2, base: rowsEnd + ($0 + 1) * pitch) }
        return """
            <svg viewBox="0 0 \(TimeAxis.width) \(bottom + 26)" role="img" aria-label="Timeline of \(history.scenario)">
            \(axis.grid(bottom: bottom))
            \(history.nodes.enumerated().map { row(of: $1, top: $0 * Self.rowHeight) })
            \(history.convergences.map { band($0, top: rowsEnd - Self.rowHeight, style: "settling", "settling") })
            \(drawn)
            </svg>
            """
    }

    private func row(of node: String, top: Int) -> Markup {
        let membership = history.membership(of: node)
        let faults = history.faults.filter { $0.node == node }.map { fault in
            band(
                History.Span(start: fault.start, end: fault.end ?? history.duration), top: top,
                style: [.joining, .leaving, .stopped].contains(fault.kind) ? "planned" : "fault", fault.kind.rawValue)
        }
        let span = History.Span(start: membership.lowerBound, end: min(membership.upperBound, history.duration))
        return """
            <text x="\(axis.left - 8)" y="\(top + 15)" text-anchor="end">\(node)</text>
            \(band(span, top: top, style: "up", ""))\(faults)
            """
    }

    private func band(_ span: History.Span, top: Int, style: String, _ label: String) -> Markup {
        let width = max(2, axis.x(span.end) - axis.x(span.start))
        return """
            <g class="\(style)"><title>\(label) \(Figure.time(span.length))</title>\
            <rect x="\(axis.x(span.start))" y="\(top + 1)" width="\(width)" height="20" rx="4"/>\
            <text x="\(axis.x(span.start) + 6)" y="\(top + 15)">\(width > label.count * 7 + 8 ? label : "")</text></g>
            """
    }

    private func plot(_ title: String, style: String, _ points: [(at: Int, milliseconds: Int)], base: Int) -> Markup {
        let slowest = Dictionary(
            points.map { ((axis.x($0.at) - axis.left) / Self.barPitch, $0.milliseconds) }, uniquingKeysWith: max)
        let bars = slowest.sorted { $0.key < $1.key }.map { column, milliseconds in
            TimeAxis.Bar(x: axis.left + column * Self.barPitch, width: Self.barPitch - 1, value: milliseconds)
        }
        return axis.plot(title, style: style, bars: bars, base: base, label: Figure.time)
    }
}
