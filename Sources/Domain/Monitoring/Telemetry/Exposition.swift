/// A page in Prometheus' text format.
package struct Exposition {
    package enum Kind: String {
        case counter, gauge, histogram
    }

    package static let contentType = "text/plain; version=0.0.4; charset=utf-8"

    package private(set) var text = ""

    /// Begins a metric, whose samples follow.
    mutating func declare(_ kind: Kind, _ name: String, _ help: String) {
        text += "# HELP \(name) \(help)\n# TYPE \(name) \(kind.rawValue)\n"
    }

    mutating func sample(_ name: String, _ labels: [(String, String)] = [], _ value: Double) {
        let pairs = labels.map { "\($0)=\"\(Self.escape($1))\"" }.joined(separator: ",")
        text +=
            "\(name)\(pairs.isEmpty ? "" : "{\(pairs)}") \(Int64(exactly: value)?.description ?? value.description)\n"
    }

    /// A metric without labels.
    package mutating func add(_ kind: Kind, _ name: String, _ help: String, _ value: some BinaryInteger) {
        add(kind, name, help, Double(value))
    }

    mutating func add(_ kind: Kind, _ name: String, _ help: String, _ value: Double) {
        declare(kind, name, help)
        sample(name, [], value)
    }

    /// A metric with one label.
    mutating func add(_ kind: Kind, _ name: String, _ help: String, by label: String, _ values: [String: Int]) {
        declare(kind, name, help)
        for (key, value) in values.sorted(by: { $0.key < $1.key }) { sample(name, [(label, key)], Double(value)) }
    }

    mutating func add(_ name: String, _ help: String, by label: String, _ histograms: [String: Latencies]) {
        declare(.histogram, name, help)
        for (key, histogram) in histograms.sorted(by: { $0.key < $1.key }) {
            var count = 0
            for (bound, added) in zip(Latencies.bounds.map(\.description) + ["+Inf"], histogram.counts) {
                count += added
                sample(name + "_bucket", [(label, key), ("le", bound)], Double(count))
            }
            sample(name + "_sum", [(label, key)], histogram.sum)
            sample(name + "_count", [(label, key)], Double(count))
        }
    }

    private static func escape(_ value: String) -> String {
        value.unicodeScalars.map { ["\\": "\\\\", "\"": "\\\"", "\n": "\\n"][$0] ?? String($0) }.joined()
    }
}

/// How long something took, each time, in seconds.
struct Latencies {
    static let bounds = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10]

    /// The last is for what passes every bound.
    private(set) var counts = [Int](repeating: 0, count: bounds.count + 1)
    private(set) var sum = 0.0

    mutating func add(_ duration: Duration) {
        let seconds = Double(duration.components.seconds) + Double(duration.components.attoseconds) * 1e-18
        counts[Self.bounds.firstIndex { seconds <= $0 } ?? Self.bounds.count] += 1
        sum += seconds
    }
}
