/// Turns a growing history into text for a terminal: a line for each event, and under them a chart that is redrawn.
package struct LiveTimeline {
    private static let millisecondsPerColumn = 500
    private static let widestChart = 60
    private static let bars = Array(" ▁▂▃▄▅▆▇█")
    /// The number of messages in a column that fills it.
    private static let fullBar = 24

    private let printable: (String) -> String
    private var eventCount = 0
    private var chartHeight = 0
    private var hasTitle = false

    /// `printable` makes text from elsewhere safe for a terminal.
    package init(printable: @escaping (String) -> String) {
        self.printable = printable
    }

    /// What to write next. Without a `size`, as for a pipe, it is plain lines with no chart.
    package mutating func update(_ history: History, size: (columns: Int, rows: Int)?) -> String {
        var text = chartHeight > 0 ? "\u{1B}[\(chartHeight)F\u{1B}[J" : ""
        if !hasTitle { text += printable("\(history.scenario): \(history.summary) (seed \(history.seed))") + "\n" }
        for event in history.events[eventCount...] {
            let time = Figure.seconds(event.at)
            text += String(repeating: " ", count: max(0, 8 - time.count)) + time + "  " + printable(event.text) + "\n"
        }
        let chart = size.map { Self.chart(of: history, size: $0) } ?? []
        hasTitle = true
        eventCount = history.events.count
        chartHeight = chart.count
        return text + chart.map { $0 + "\n" }.joined()
    }

    /// Empty if it would not fit, since lines that wrap or scroll away cannot be redrawn.
    private static func chart(of history: History, size: (columns: Int, rows: Int)) -> [String] {
        let labelWidth = (history.nodes.map(\.count) + [8]).max() ?? 0
        let width = min(widestChart, size.columns - labelWidth - 20)
        guard !history.publishes.isEmpty, width >= 10, history.nodes.count + 4 < size.rows else { return [] }
        let last = history.duration / millisecondsPerColumn
        let columns = max(0, last - width + 1)...last
        func row(_ label: String, _ cells: String, _ state: String) -> String {
            "  \(label)\(String(repeating: " ", count: labelWidth - label.count))  \(cells) \(state)"
        }
        func bar(_ times: [Int]) -> String {
            let counts = Dictionary(times.map { ($0 / millisecondsPerColumn, 1) }, uniquingKeysWith: +)
            return String(columns.map { bars[min(8, ((counts[$0] ?? 0) * 8 + fullBar - 1) / fullBar)] })
        }
        let nodeRows = history.nodes.map { node in
            let cells = columns.map { column in
                let span = History.Span(
                    start: column * millisecondsPerColumn, end: (column + 1) * millisecondsPerColumn)
                guard history.membership(of: node).overlaps(span.start..<span.end) else { return " " }
                return history.isFaulted(node, during: span) ? "\u{1B}[31m╳\u{1B}[0m" : "\u{1B}[32m━\u{1B}[0m"
            }
            let fault = history.faults.last { $0.node == node && $0.end == nil }
            return row(node, cells.joined(), fault?.kind.rawValue ?? "")
        }
        let recentLimit = widestChart * fullBar * 2
        let accepted = history.publishes.suffix(recentLimit).compactMap {
            $0.acceptance == nil ? nil : $0.attempts.last
        }
        return [""] + nodeRows + [
            row("accepted", bar(accepted.map(\.span.end)), "\(history.publishes.count { $0.acceptance != nil })"),
            row("pushed", bar(history.pushes.suffix(recentLimit).map(\.at)), "\(history.pushes.count)"),
        ]
    }
}

extension History {
    /// Returns the time from the node's joining until it had left.
    func membership(of node: String) -> Range<Int> {
        let own = faults.filter { $0.node == node }
        return (own.first { $0.kind == .joining }?.start ?? 0)..<(own.first { $0.kind == .leaving }?.end ?? .max)
    }
}
