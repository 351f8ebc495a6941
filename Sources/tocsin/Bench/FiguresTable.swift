import TocsinBench

/// A load test's figures for a person, with a column for each phase.
struct FiguresTable: CustomStringConvertible {
    struct Row {
        var heading: String
        var cells: [String]
        /// Whether it is one of the few short figures that matter most.
        var isHeadline: Bool
    }

    private let phases: [Figures]

    init(_ phases: [Figures]) {
        self.phases = phases
    }

    var description: String {
        var table = Table(headings: [""] + phases.map { $0.name.uppercased() })
        for row in rows { table.add([row.heading] + row.cells) }
        let remarks = phases.flatMap { phase in
            phase.warnings.map { "Warning, \(phase.name): \($0)" } + phase.faults.map { "FAILED, \(phase.name): \($0)" }
        }
        return "\(table)" + (remarks.isEmpty ? "" : "\n") + remarks.map { $0.printable + "\n" }.joined()
    }

    var rows: [Row] {
        var rows: [Row] = []
        func add(_ heading: String, isHeadline: Bool = false, _ cell: (Figures) -> String?) {
            let cells = phases.map(cell)
            guard cells.contains(where: { $0 != nil }) else { return }
            rows.append(Row(heading: heading, cells: cells.map { $0 ?? "-" }, isHeadline: isHeadline))
        }
        add("Done") { "\(Self.grouped($0.count)) \($0.unit) in \(Self.rounded($0.seconds)) s" }
        add("Throughput", isHeadline: true) { $0.perSecond.map { "\(Self.rounded($0))/s" } }
        for (name, field) in [("p50", \Figures.Latency.p50), ("p99", \.p99), ("p99.9", \.p999), ("max", \.max)] {
            add("Latency \(name)", isHeadline: true) {
                $0.latencyMilliseconds.map { "\(Self.rounded($0[keyPath: field])) ms" }
            }
        }
        add("Publishes") {
            $0.publishes.map {
                "\(Self.grouped($0.accepted)) accepted, \(Self.grouped($0.refused)) refused, \(Self.grouped($0.errors)) errors"
            }
        }
        add("Longest stall") { $0.publishes.map { "\(Self.rounded($0.longestStallMilliseconds)) ms" } }
        add("Deliveries") {
            $0.deliveries.map { "\($0.lost) lost, \($0.repeated) repeated, \($0.reordered) reordered" }
        }
        add("Server CPU") { $0.server.map { cpu($0.cpuMicrosecondsEach, $0.cores) } }
        for name in Set(phases.flatMap { $0.server?.threads.map(\.name) ?? [] }).sorted() {
            add("  " + name) {
                $0.server?.threads.first { $0.name == name }.map { cpu($0.cpuMicrosecondsEach, $0.cores) }
            }
        }
        add("Server memory") { $0.server.map { "\(mebibytes($0.memoryBytes)), peak \(mebibytes($0.peakMemoryBytes))" } }
        add("  each stream") { $0.server?.bytesPerStream.map { "\(Self.grouped($0)) bytes" } }
        add("Client CPU") { cpu($0.client.cpuMicrosecondsEach, $0.client.cores) }
        return rows
    }

    private func cpu(_ microseconds: Double, _ cores: Double) -> String {
        "\(Self.rounded(microseconds)) µs each, \(Int((cores * 100).rounded()))% of a core"
    }

    private func mebibytes(_ bytes: Int) -> String {
        "\(Self.rounded(Double(bytes) / 1_048_576)) MiB"
    }

    static func rounded(_ value: Double) -> String {
        guard value < 100 else { return grouped(Int(value.rounded())) }
        let scale = value < 10 ? 100.0 : 10.0
        return "\((value * scale).rounded() / scale)"
    }

    static func grouped(_ value: Int) -> String {
        abs(value) < 1_000 ? "\(value)" : grouped(value / 1_000) + "," + "\(1_000 + abs(value) % 1_000)".dropFirst()
    }
}
