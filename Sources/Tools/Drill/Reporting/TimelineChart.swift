/// A drill as an SVG: a row for each node with its faults, and under them how long publishes and pushes took.
struct TimelineChart {
    private static let width = 1_000
    private static let rowHeight = 26
    private static let plotHeight = 80
    private static let plotGap = 38
    /// Each bar of a plot stands for the slowest message sent in its stretch of time.
    private static let barPitch = 5

    private let history: History
    private let left: Int
    private let right = width - 16

    init(_ history: History) {
        self.history = history
        left = max(64, (history.nodes.map(\.count).max() ?? 0) * 7 + 16)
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
        let pitch = Self.plotGap + Self.plotHeight
        let bottom = rowsEnd + plots.count * pitch
        let drawn = plots.enumerated().map { plot($1.0, style: $1.1, $1.2, base: rowsEnd + ($0 + 1) * pitch) }
        return """
            <svg viewBox="0 0 \(Self.width) \(bottom + 26)" role="img" aria-label="Timeline of \(history.scenario)">
            \(axis(bottom: bottom))
            \(history.nodes.enumerated().map { row(of: $1, top: $0 * Self.rowHeight) })
            \(history.convergences.map { band($0, top: rowsEnd - Self.rowHeight, style: "settling", "settling") })
            \(drawn)
            </svg>
            """
    }

    private func x(_ time: Int) -> Int {
        left + (right - left) * min(time, history.duration) / max(history.duration, 1)
    }

    private func axis(bottom: Int) -> [Markup] {
        let step = [1, 2, 5, 10, 30, 60, 120, 300].first { history.duration / ($0 * 1_000) <= 16 } ?? 600
        return stride(from: 0, through: history.duration / 1_000, by: step).map { second in
            let x = x(second * 1_000)
            return """
                <line class="grid" x1="\(x)" x2="\(x)" y1="0" y2="\(bottom + 4)"/>\
                <text x="\(x)" y="\(bottom + 19)" text-anchor="middle">\(second) s</text>
                """
        }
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
            <text x="\(left - 8)" y="\(top + 15)" text-anchor="end">\(node)</text>
            \(band(span, top: top, style: "up", ""))\(faults)
            """
    }

    private func band(_ span: History.Span, top: Int, style: String, _ label: String) -> Markup {
        let width = max(2, x(span.end) - x(span.start))
        return """
            <g class="\(style)"><title>\(label) \(Figure.time(span.length))</title>\
            <rect x="\(x(span.start))" y="\(top + 1)" width="\(width)" height="20" rx="4"/>\
            <text x="\(x(span.start) + 6)" y="\(top + 15)">\(width > label.count * 7 + 8 ? label : "")</text></g>
            """
    }

    private func plot(_ title: String, style: String, _ points: [(at: Int, milliseconds: Int)], base: Int) -> Markup {
        let slowest = Dictionary(
            points.map { ((x($0.at) - left) / Self.barPitch, $0.milliseconds) }, uniquingKeysWith: max)
        let peak = max(slowest.values.max() ?? 0, 1)
        let bars: [Markup] = slowest.sorted { $0.key < $1.key }.map { column, milliseconds in
            let height = max(1, milliseconds * Self.plotHeight / peak)
            return """
                <rect class="\(style)" x="\(left + column * Self.barPitch)" y="\(base - height)" \
                width="\(Self.barPitch - 1)" height="\(height)"><title>\(Figure.time(milliseconds))</title></rect>
                """
        }
        return """
            <text class="heading" x="\(left)" y="\(base - Self.plotHeight - 10)">\(title)</text>
            <text x="\(left - 8)" y="\(base - Self.plotHeight + 9)" text-anchor="end">\(Figure.time(peak))</text>
            <text x="\(left - 8)" y="\(base)" text-anchor="end">0</text>
            <line class="grid" x1="\(left)" x2="\(right)" y1="\(base)" y2="\(base)"/>
            \(bars)
            """
    }
}
