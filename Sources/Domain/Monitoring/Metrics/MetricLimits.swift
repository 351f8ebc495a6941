import TocsinReplication

package enum MetricLimits {
    /// Of one batch, before and after inflating.
    package static let batchBytes = 10 << 20
    /// That one user has written to today and yesterday. A series is a measurement, its tags and one field.
    static let seriesCount = 10_000
    /// The text of a series' measurement, tags and field together.
    static let seriesBytes = 1024
    /// A longer string value is cut.
    static let valueBytes = 128
    /// Pairs of a series and a minute in one batch.
    static let summaryCount = 100_000
    static let ageMilliseconds = day
    /// How far a point may lie ahead of the cluster's clock.
    static let leadMilliseconds = 10 * minute
    static let retentionMilliseconds = 7 * day

    static let minute: Int64 = 60_000
    static let day: Int64 = 86_400_000
}

extension Int64 {
    /// The greatest multiple of a step that is not above it.
    func rounded(downTo step: Int64) -> Int64 { self - (self % step + step) % step }
}
