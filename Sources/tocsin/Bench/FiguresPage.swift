import TocsinAPI
import TocsinBench
import TocsinHarness

/// A load test's figures as a web page, with each phase's throughput and latency over time.
struct FiguresPage {
    private let phases: [Figures]
    private let plan: Plan
    private let nodeCount: Int

    init(_ phases: [Figures], of plan: Plan, nodeCount: Int) {
        self.phases = phases
        self.plan = plan
        self.nodeCount = nodeCount
    }

    var html: String {
        HTMLReport.page(title: "Tocsin load test", lead: setUp, sections: phases.map(section))
    }

    private var setUp: String {
        let counts = [
            ("nodes", nodeCount), ("connections", plan.connections), ("topics", plan.topics), ("users", plan.users),
            ("streams", plan.streams), ("devices", plan.devices), ("rate", plan.rate ?? 0),
        ]
        let facts = counts.filter { $1 > 0 }.map { "\($0): \(FiguresTable.grouped($1))" }
        return (["\(plan.workload.rawValue), \(plan.api.rawValue) API"] + facts).joined(separator: " · ")
    }

    private func section(of phase: Figures) -> Markup {
        let badge: Markup = phase.faults.isEmpty ? "<b class=\"kept\">passed</b>" : "<b class=\"broken\">failed</b>"
        let rows = FiguresTable([phase]).rows
        let headlines: [Markup] = rows.filter(\.isHeadline).map {
            "<div><dt>\($0.heading)</dt><dd>\($0.cells[0])</dd></div>"
        }
        let details: [Markup] = rows.filter { !$0.isHeadline }.map {
            "<tr><td style=\"white-space: pre\">\($0.heading)</td><td>\($0.cells[0])</td></tr>"
        }
        let faults: [Markup] = phase.faults.map { "<p class=\"bad\">\($0)</p>" }
        let warnings: [Markup] = phase.warnings.map { "<p>\($0)</p>" }
        return """
            <section>
            <h2 style="margin-bottom: 16px">\(phase.name) \(badge)</h2>
            <dl>\(headlines)</dl>
            \(faults)\(warnings)
            \(phase.course.map { chart(of: $0, unit: phase.unit) } ?? "")
            <table>\(details)</table>
            </section>
            """
    }

    private func chart(of course: Figures.Course, unit: String) -> Markup {
        let length = course.stretchMilliseconds
        let axis = TimeAxis(milliseconds: course.stretches.count * length, left: 84)
        func plot(_ title: String, style: String, row: Int, values: [Double], label: (Int) -> String) -> Markup {
            let bars = values.enumerated().map { index, value in
                let x = axis.x(index * length)
                return TimeAxis.Bar(x: x, width: axis.x((index + 1) * length) - x - 1, value: Int(value.rounded()))
            }
            return axis.plot(title, style: style, bars: bars, base: row * TimeAxis.plotPitch, label: label)
        }
        func latency(_ title: String, row: Int, milliseconds: [Double]) -> Markup {
            plot(title, style: "latency", row: row, values: milliseconds.map { $0 * 1_000 }) { microseconds in
                FiguresTable.rounded(Double(microseconds) / 1_000) + " ms"
            }
        }
        let throughput = plot(
            "Throughput: \(unit) a second (higher is better)", style: "throughput", row: 1,
            values: course.stretches.map(\.perSecond), label: { FiguresTable.grouped($0) + "/s" })
        let median = latency(
            "Latency p50: half of all took at most this long (lower is better)", row: 2,
            milliseconds: course.stretches.map(\.p50Milliseconds))
        let slowest = latency(
            "Latency p99: 99 in 100 took at most this long (lower is better)", row: 3,
            milliseconds: course.stretches.map(\.p99Milliseconds))
        let caption =
            "Seconds since this phase began. Each bar covers \(FiguresTable.grouped(length)) ms, "
            + "and each chart has its own scale."
        let bottom = 3 * TimeAxis.plotPitch
        return """
            <svg viewBox="0 0 \(TimeAxis.width) \(bottom + 48)" role="img" aria-label="Throughput and latency over time">
            \(axis.grid(bottom: bottom))
            \(throughput)
            \(median)
            \(slowest)
            <text x="\((axis.left + TimeAxis.width) / 2)" y="\(bottom + 40)" text-anchor="middle">\(caption)</text>
            </svg>
            """
    }
}
