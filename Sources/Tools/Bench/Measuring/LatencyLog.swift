/// The latencies of a phase: all of them together, and a summary for each stretch of its time.
struct LatencyLog {
    struct Stretch: Equatable {
        var count = 0
        var p50: Nanoseconds = 0
        var p99: Nanoseconds = 0
    }

    /// At this many, neighbouring stretches are joined, and keep the greater of their quantiles.
    private static let stretchLimit = 200

    private(set) var stretchLength = 100 * Nanoseconds.millisecond
    private var earlierStretches: [Stretch] = []
    private var earlier = Histogram()
    private var current = Histogram()
    /// Nil until the first latency, whose operation's start is the start of the first stretch.
    private var currentEndsAt: Nanoseconds?

    var count: Int { earlier.count + current.count }

    var total: Histogram {
        var total = earlier
        total.add(current)
        return total
    }

    var stretches: [Stretch] { earlierStretches + [currentStretch] }

    private var currentStretch: Stretch {
        Stretch(count: current.count, p50: current.quantile(0.5) ?? 0, p99: current.quantile(0.99) ?? 0)
    }

    /// `time` is when the operation ended, and never goes back.
    mutating func record(_ latency: Nanoseconds, at time: Nanoseconds) {
        if time >= currentEndsAt ?? .min { advance(to: time, after: latency) }
        current.record(latency)
    }

    private mutating func advance(to time: Nanoseconds, after latency: Nanoseconds) {
        var end = currentEndsAt ?? time - latency + stretchLength
        while time >= end {
            earlierStretches.append(currentStretch)
            earlier.add(current)
            current = Histogram()
            if earlierStretches.count == Self.stretchLimit { joinNeighbours() }
            end += stretchLength
        }
        currentEndsAt = end
    }

    private mutating func joinNeighbours() {
        earlierStretches = stride(from: 0, to: earlierStretches.count, by: 2).map { index in
            let first = earlierStretches[index]
            let second = earlierStretches[index + 1]
            return Stretch(
                count: first.count + second.count, p50: max(first.p50, second.p50), p99: max(first.p99, second.p99))
        }
        stretchLength *= 2
    }
}
