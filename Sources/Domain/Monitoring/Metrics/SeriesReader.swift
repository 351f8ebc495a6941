import Synchronization
import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Reads summaries from whichever node holds them, a page at a time, and merges them on a thread of its own.
@CoreActor
package final class SeriesReader {
    /// Of the records that one query reads.
    static let byteLimit = 512 << 20
    /// What a record counts for besides its value.
    static let recordOverhead = 80
    static let pageSize = 2000
    /// Clients' queries. Rules have their own turns.
    static let concurrencyLimit = 4
    static let waitingLimit = 256

    private let records: Records
    private let registry: SeriesRegistry
    private let worker = WorkerThread(name: "tocsin-series")
    private let semaphore = AsyncSemaphore(capacity: concurrencyLimit, waitingLimit: waitingLimit)

    package init(records: Records, registry: SeriesRegistry) {
        self.records = records
        self.registry = registry
    }

    /// The JSON of a `Page` of `Series`, which has them all.
    package func json(for query: SeriesQuery, of access: MetricsAccess) async throws(Problem) -> [UInt8] {
        try await semaphore.run { () throws(Problem) in
            try await read(query, of: access.owner) { JSON.encode(Page(items: $0.series)) }
        }
    }

    /// Whether a query finds any point. It waits its turn among clients' queries.
    func hasPoints(for query: SeriesQuery, of user: UserID) async throws(Problem) -> Bool {
        try await semaphore.run { () throws(Problem) in try await read(query, of: user) { !$0.byGroup.isEmpty } }
    }

    /// Of the series that were written to today or yesterday.
    package func measurements(of access: MetricsAccess) async throws(Problem) -> [MeasurementOutline] {
        try await semaphore.run { () throws(Problem) in
            let all = try await registry.all(of: access.owner)
            return try await worker.answer {
                Dictionary(grouping: all, by: \.measurement).map { name, series in
                    MeasurementOutline(
                        name: name, fields: Set(series.map(\.field)).sorted(),
                        tags: Set(series.flatMap(\.tags.values.keys)).sorted(), seriesCount: series.count)
                }
            }
        }
    }

    /// The groups of the query's series that were written to today or yesterday.
    func groups(of query: SeriesQuery, for user: UserID) async throws(Problem) -> Set<[String]> {
        let all = try await registry.all(of: user)
        return try await worker.answer {
            Set(
                all.filter { $0.measurement == query.measurement && $0.field == query.field }.compactMap {
                    query.group(of: $0.tags)
                })
        }
    }

    /// `conclude` runs on the reader's thread.
    func read<Value: Sendable>(
        _ query: SeriesQuery, of user: UserID, conclude: @escaping @Sendable (SeriesTable) -> Value
    ) async throws(Problem) -> Value {
        let measurement = MeasurementID(query.measurement, of: user)
        var start = HistoryQuery.Bound(stamp: SummaryEntry.stamp(ofMinute: query.range.lowerBound))
        let end = HistoryQuery.Bound(stamp: SummaryEntry.stamp(ofMinute: query.range.upperBound))
        let table = Mutex(SeriesTable(query))
        var budget = Self.byteLimit
        while true {
            let (rows, next) = try await records.page(
                of: Kinds.summaries, of: measurement, after: start, before: end, limit: Self.pageSize)
            try await worker.answer { try table.withLock { try $0.add(rows) } }
            guard let next else { break }
            start = next
            budget -= rows.reduce(0) { $0 + Self.recordOverhead + $1.value.count }
            guard budget > 0 else { throw .tooMuchData("covers over \(Self.byteLimit >> 20) MiB. Ask for less time") }
        }
        return try await worker.answer { table.withLock { conclude($0) } }
    }
}
