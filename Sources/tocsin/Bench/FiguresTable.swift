import TocsinBench

/// A load test's figures for a person, with a column for each phase.
struct FiguresTable: CustomStringConvertible {
    private let phases: [Figures]

    init(_ phases: [Figures]) {
        self.phases = phases
    }

    var description: String {
        var table = Table(headings: [""] + phases.map { $0.name.uppercased() })
        func add(_ heading: String, _ cell: (Figures) -> String?) {
            let cells = phases.map(cell)
            if cells.contains(where: { $0 != nil }) { table.add([heading] + cells.map { $0 ?? "-" }) }
        }
        add("Done") { "\(grouped($0.count)) \($0.unit) in \(rounded($0.seconds)) s" }
        add("Throughput") { $0.perSecond.map { "\(rounded($0))/s" } }
        for (name, field) in [("p50", \Figures.Latency.p50), ("p99", \.p99), ("p99.9", \.p999), ("max", \.max)] {
            add("Latency \(name)") { $0.latencyMilliseconds.map { "\(rounded($0[keyPath: field])) ms" } }
        }
        add("Publishes") {
            $0.publishes.map {
                "\(grouped($0.accepted)) accepted, \(grouped($0.refused)) refused, \(grouped($0.errors)) errors"
            }
        }
        add("Longest stall") { $0.publishes.map { "\(rounded($0.longestStallMilliseconds)) ms" } }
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
        add("  each stream") { $0.server?.bytesPerStream.map { "\(grouped($0)) bytes" } }
        add("Client CPU") { cpu($0.client.cpuMicrosecondsEach, $0.client.cores) }
        let remarks = phases.flatMap { phase in
            phase.warnings.map { "Warning, \(phase.name): \($0)" } + phase.faults.map { "FAILED, \(phase.name): \($0)" }
        }
        return "\(table)" + (remarks.isEmpty ? "" : "\n") + remarks.map { $0.printable + "\n" }.joined()
    }

    private func cpu(_ microseconds: Double, _ cores: Double) -> String {
        "\(rounded(microseconds)) µs each, \(Int((cores * 100).rounded()))% of a core"
    }

    private func mebibytes(_ bytes: Int) -> String {
        "\(rounded(Double(bytes) / 1_048_576)) MiB"
    }

    private func rounded(_ value: Double) -> String {
        guard value < 100 else { return grouped(Int(value.rounded())) }
        let scale = value < 10 ? 100.0 : 10.0
        return "\((value * scale).rounded() / scale)"
    }

    private func grouped(_ value: Int) -> String {
        abs(value) < 1_000 ? "\(value)" : grouped(value / 1_000) + "," + "\(1_000 + abs(value) % 1_000)".dropFirst()
    }
}
