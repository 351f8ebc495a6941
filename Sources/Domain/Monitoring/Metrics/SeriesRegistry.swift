import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Knows which series each user has written to today and yesterday, and holds them to their limit.
///
/// A series has a record for each day on which it is written to. A node counts from its last snapshot of these, so
/// several nodes together can pass the limit for some seconds.
@CoreActor
package final class SeriesRegistry {
    /// A snapshot is made again when it is older than this and a series that it lacks comes.
    static let freshness = Duration.seconds(10)
    /// Series of all users in memory.
    static let cacheLimit = 500_000

    /// Which of a batch's series may be written to, and the records that must be written with them.
    struct Admission {
        var isAdmitted: [Bool] = []
        var writes: [RecordWrite] = []
        fileprivate var newSeries: [SeriesDay] = []
    }

    private struct Snapshot {
        let day: Int64
        let madeAt: Duration
        /// For each series, whether today has its record.
        var isRecorded: [UInt64: Bool]
    }

    private let records: Records
    private var snapshots = BoundedCache<UserID, Snapshot>(limit: cacheLimit) { $0.isRecorded.count + 1 }

    package init(records: Records) { self.records = records }

    func all(of user: UserID) async throws(Problem) -> [SeriesName] { try await latestRows(of: user).map(\.value) }

    /// Call `recorded` once the admission's records have been written.
    func admit(_ batch: [MetricBatch.Series], of user: UserID) async throws(Problem) -> Admission {
        let day = records.time / MetricLimits.day
        var snapshot = try await takeSnapshot(of: user, day: day, for: batch)
        defer { snapshots[user] = snapshot }
        var admission = Admission()
        for series in batch {
            let isRecorded = snapshot.isRecorded[series.id]
            let isAdmitted = isRecorded != nil || snapshot.isRecorded.count < MetricLimits.seriesCount
            admission.isAdmitted.append(isAdmitted)
            guard isAdmitted, isRecorded != true else { continue }
            snapshot.isRecorded[series.id] = false
            let name = SeriesDay(daysSince1970: day, series: series.id)
            admission.newSeries.append(name)
            admission.writes.append(
                Kinds.series.key(user, name).write(
                    series.name, at: records.nextStamp(), expiry: (day + 2) * MetricLimits.day))
        }
        return admission
    }

    func recorded(_ admission: Admission, of user: UserID) {
        snapshots.update(user) { snapshot in
            for name in admission.newSeries where name.daysSince1970 == snapshot.day {
                snapshot.isRecorded[name.series] = true
            }
        }
    }

    /// Takes the user's snapshot out of the cache, so that it can be changed without a copy, or makes a new one.
    private func takeSnapshot(of user: UserID, day: Int64, for batch: [MetricBatch.Series]) async throws(Problem)
        -> Snapshot
    {
        let start = records.uptime
        if let known = snapshots[user], known.day == day,
            start - known.madeAt < Self.freshness || batch.allSatisfy({ known.isRecorded[$0.id] != nil })
        {
            snapshots.remove(user)
            return known
        }
        let rows = try await latestRows(of: user)
        // A snapshot that another write has made meanwhile already has that write's series.
        if let known = snapshots.remove(user), known.madeAt >= start, known.day == day { return known }
        let days = rows.map { ($0.name.series, $0.name.daysSince1970 == day) }
        return Snapshot(day: day, madeAt: records.uptime, isRecorded: Dictionary(uniqueKeysWithValues: days))
    }

    /// The latest record of each series.
    private func latestRows(of user: UserID) async throws(Problem) -> [Row<UserID, SeriesDay, SeriesName>] {
        var latest: [UInt64: Row<UserID, SeriesDay, SeriesName>] = [:]
        var start: HistoryQuery.Bound? = .first
        while let after = start {
            let page = try await records.page(of: Kinds.series, of: user, after: after, limit: 2000)
            for row in page.rows where row.name.daysSince1970 >= latest[row.name.series]?.name.daysSince1970 ?? .min {
                latest[row.name.series] = row
            }
            start = page.next
        }
        return Array(latest.values)
    }
}
