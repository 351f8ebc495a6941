import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Knows which series each user has written to today and yesterday, and holds them to their limit.
///
/// A series has a record for each day on which it is written to. A node counts from its last reading of these, so several
/// nodes together can pass the limit for some seconds.
@CoreActor
final class SeriesRegistry {
    /// A reading is made again when it is older than this and a series that it lacks comes.
    static let freshness = Duration.seconds(10)
    /// Series of all users in memory. The memory is emptied when it is full.
    static let cacheLimit = 500_000

    private struct Reading {
        let day: Int64
        let madeAt = SystemClock.monotonic
        /// For each series, whether today has its record.
        var isRecorded: [UInt64: Bool]
    }

    private let records: Records
    private var readings: [UserID: Reading] = [:]
    private var cachedCount = 0

    init(records: Records) { self.records = records }

    func all(of user: UserID) async throws(Problem) -> [SeriesName] {
        try await entries(of: user).compactMap { $0.record.decoded() }
    }

    /// Whether each series may be written to, and the records to write with them. Call `recorded` once that is done.
    func admit(_ series: [MetricBatch.Series], of user: UserID) async throws(Problem) -> (
        admitted: [Bool], drafts: [Draft]
    ) {
        let day = records.node.time / MetricLimits.day
        let isUsable = readings[user].map { reading in
            reading.day == day
                && (SystemClock.monotonic - reading.madeAt < Self.freshness
                    || series.allSatisfy { reading.isRecorded[$0.id] != nil })
        }
        if isUsable != true { try await read(user, day: day) }
        var drafts: [Draft] = []
        let admitted = series.map { series in
            let isRecorded = readings[user]?.isRecorded[series.id]
            if isRecorded == nil {
                guard readings[user]?.isRecorded.count ?? 0 < MetricLimits.seriesCount else { return false }
                readings[user]?.isRecorded[series.id] = false
                cachedCount += 1
            }
            guard isRecorded != true else { return true }
            drafts.append(
                Draft(
                    key: RecordKey(.series, user.scope, "\(day).\(String(series.id, radix: 16))"),
                    stamp: records.node.nextStamp(), expiry: (day + 2) * MetricLimits.day, value: series.name.wireBytes)
            )
            return true
        }
        return (admitted, drafts)
    }

    func recorded(_ drafts: [Draft], of user: UserID) {
        for (day, id) in drafts.compactMap({ Self.parts(of: $0.key) }) where readings[user]?.day == day {
            readings[user]?.isRecorded[id] = true
        }
    }

    private func read(_ user: UserID, day: Int64) async throws(Problem) {
        let start = SystemClock.monotonic
        let found = try await entries(of: user)
        // A reading that another write has made meanwhile already has that write's series.
        guard readings[user].map({ $0.madeAt < start || $0.day != day }) ?? true else { return }
        if cachedCount > Self.cacheLimit { (readings, cachedCount) = ([:], 0) }
        let reading = Reading(day: day, isRecorded: Dictionary(found.map { ($0.id, $0.day == day) }) { $0 || $1 })
        cachedCount += reading.isRecorded.count - (readings.updateValue(reading, forKey: user)?.isRecorded.count ?? 0)
    }

    /// The latest record of each series.
    private func entries(of user: UserID) async throws(Problem) -> [(day: Int64, id: UInt64, record: Record)] {
        var query = HistoryQuery(scope: user.scope, kind: .series, isDescending: false, limit: 2000)
        var found: [UInt64: (day: Int64, id: UInt64, record: Record)] = [:]
        while true {
            let page = try await records.call(HistoryCall(query))
            for record in page.records {
                guard let (day, id) = Self.parts(of: record.key), day >= found[id]?.day ?? day else { continue }
                found[id] = (day, id, record)
            }
            guard page.hasMore, let last = page.records.last else { return Array(found.values) }
            query.after = HistoryQuery.Bound(stamp: last.stamp, name: last.key.name)
        }
    }

    private static func parts(of key: RecordKey) -> (day: Int64, id: UInt64)? {
        let parts = key.name.split(separator: ".")
        guard parts.count == 2, let day = Int64(parts[0]), let id = UInt64(parts[1], radix: 16) else { return nil }
        return (day, id)
    }
}
