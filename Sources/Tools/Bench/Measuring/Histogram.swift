/// Counts durations in a fixed number of buckets, each less than 1% wide.
struct Histogram {
    private static let precisionBits = 7

    private(set) var count = 0
    private(set) var greatest: Nanoseconds = 0
    private var buckets = [Int](repeating: 0, count: Int.bitWidth << precisionBits)

    mutating func record(_ duration: Nanoseconds) {
        let value = max(duration, 0)
        let shift = max(0, Int.bitWidth - value.leadingZeroBitCount - Self.precisionBits - 1)
        buckets[shift << Self.precisionBits + value >> shift] += 1
        count += 1
        greatest = max(greatest, value)
    }

    mutating func add(_ other: Histogram) {
        for index in buckets.indices { buckets[index] += other.buckets[index] }
        count += other.count
        greatest = max(greatest, other.greatest)
    }

    /// The duration that `fraction` of them do not exceed, rounded up to the end of its bucket.
    func quantile(_ fraction: Double) -> Nanoseconds? {
        var remaining = max(1, Int((Double(count) * fraction).rounded(.up)))
        for (index, size) in buckets.enumerated() {
            remaining -= size
            guard remaining <= 0 else { continue }
            let shift = max(0, index >> Self.precisionBits - 1)
            return min(greatest, (index - shift << Self.precisionBits) << shift | (1 << shift - 1))
        }
        return nil
    }
}
