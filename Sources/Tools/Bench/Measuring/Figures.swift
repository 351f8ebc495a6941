/// What one phase of a load test measured. Encoded, it is a line of `--json`.
package struct Figures: Codable, Sendable {
    package struct Latency: Codable, Sendable {
        package var p50: Double
        package var p99: Double
        package var p999: Double
        package var max: Double

        init?(_ histogram: Histogram) {
            guard let p50 = histogram.quantile(0.5), let p99 = histogram.quantile(0.99),
                let p999 = histogram.quantile(0.999)
            else { return nil }
            self.p50 = p50.inMilliseconds
            self.p99 = p99.inMilliseconds
            self.p999 = p999.inMilliseconds
            max = histogram.greatest.inMilliseconds
        }
    }

    package struct Publishes: Codable, Sendable {
        package var accepted: Int
        package var refused: Int
        package var errors: Int
        package var unsent: Int
        package var longestStallMilliseconds: Double
    }

    package struct Deliveries: Codable, Equatable, Sendable {
        package var lost: Int
        package var repeated: Int
        package var reordered: Int
    }

    /// The CPU use of all threads that have one name.
    package struct Thread: Codable, Sendable {
        package var name: String
        package var cores: Double
        package var cpuMicrosecondsEach: Double
    }

    /// The CPU and memory use of all the server's processes together.
    package struct Server: Codable, Sendable {
        package var cores: Double
        package var cpuMicrosecondsEach: Double
        package var threads: [Thread]
        package var memoryBytes: Int
        package var peakMemoryBytes: Int
        package var bytesPerStream: Int?
    }

    package struct Client: Codable, Sendable {
        package var cores: Double
        package var cpuMicrosecondsEach: Double
    }

    /// How a phase went, in stretches of equal length from its start.
    package struct Course: Codable, Sendable {
        package struct Stretch: Codable, Sendable {
            package var perSecond: Double
            package var p50Milliseconds: Double
            package var p99Milliseconds: Double
        }

        package var stretchMilliseconds: Int
        package var stretches: [Stretch]

        /// `count` is the phase's own. One latency may stand for many of those, as a batch's does for its points.
        init?(_ log: LatencyLog, count: Int) {
            guard log.count > 0 else { return nil }
            let scale = Double(count) / Double(log.count) / log.stretchLength.inSeconds
            stretchMilliseconds = log.stretchLength / .millisecond
            stretches = log.stretches.map {
                Stretch(
                    perSecond: Double($0.count) * scale, p50Milliseconds: $0.p50.inMilliseconds,
                    p99Milliseconds: $0.p99.inMilliseconds)
            }
        }
    }

    package var name: String
    /// What `count` counts, in the plural.
    package var unit: String
    package var count: Int
    package var seconds: Double
    package var perSecond: Double?
    package var client: Client
    package var server: Server?
    package var latencyMilliseconds: Latency?
    /// For the HTML report. `--json` leaves it out.
    package var course: Course?
    package var publishes: Publishes?
    package var deliveries: Deliveries?
    package var warnings: [String] = []
    /// The test fails if there is any fault.
    package var faults: [String] = []
}
