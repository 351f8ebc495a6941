import Testing
import TocsinModel
import TocsinRecords
import TocsinReplication

@testable import TocsinMonitoring
@testable import TocsinRecords

struct MetricLimitTests {
    private let now: UnixMilliseconds = 1_800_000_000_000

    private func batch(_ text: String) throws -> MetricBatch {
        MetricBatch(Array(text.utf8), precision: try #require(Precision("ms")), at: now)
    }

    @Test(arguments: [(-86_400_000, 0), (-86_400_001, 1), (600_000, 0), (600_001, 1)] as [(Int64, Int)])
    func aPointMayBeADayOldOrTenMinutesAhead(offset: Int64, refusedCount: Int) throws {
        #expect(try batch("m v=1 \(now + offset)").refusals.count == refusedCount)
    }

    @Test func aBatchMayTouch100000PairsOfASeriesAndAMinute() throws {
        let fields = (0..<100).map { "f\($0)=t" }.joined(separator: ",")
        let full = (0..<Int64(1000)).map { "m \(fields) \(now - $0 * 60_000)\n" }.joined()
        let parsed = try batch(full + "another v=1")
        #expect(parsed.summaries.count == 100_000 && parsed.refusals.count == 1)
    }

    @Test(arguments: ["", " ", "note v=\"a\nb\"\n"])
    func aBatchCostsWhatItBecomesAndNotItsBytes(start: String) throws {
        let fields = (0..<100).map { "f\($0)=1" }.joined(separator: ",")
        let source = "m,tag=" + String(repeating: "a\\ ", count: 200)
        let text = (0..<Int64(10)).map { "\(start)\(source) \(fields) \(now - $0 * 60_000)\n" }.joined()
        let parsed = try batch(text)
        let writes = parsed.writes(for: UserID(.cluster), admitted: parsed.series.map { _ in true }, repeatKey: nil)
        let made =
            writes.reduce(0) { $0 + $1.valueByteCount } + parsed.summaries.reduce(0) { $0 + $1.summary.byteCount }
        #expect(made > 30 * text.utf8.count)
        #expect((made..<4 * made).contains(MetricBatch.cost(of: parsed.text)))
    }

    @Test(arguments: [128, 129]) func aStringIsCutTo128Bytes(count: Int) throws {
        let summary = try #require(try batch("m v=\"\(String(repeating: "x", count: count))\"").summaries.first).summary
        #expect(summary.point(at: now).counts?.keys.map(\.utf8.count) == [128])
    }

    @Test func aQueryMayBuild32MiB() throws {
        var table = SeriesTable(try SeriesQuery(measurement: "m", field: "v", groupBy: ["id"], filter: [:]))
        func addGroup(_ id: String) throws {
            let value = Array((id + String(repeating: "x", count: 1 << 20 - 1024)).utf8)
            let entry = SummaryEntry(
                tags: TagSet([(key: ArraySlice("id".utf8), value: value[...])]), field: "v",
                summary: Summary().wireBytes)
            let key = Kinds.summaries.key(
                MeasurementID(Scope.cluster), SummariesName(minutesSince1970: 0, batch: id, part: 0))
            try table.add(
                RecordSet([key.write(entry.wireBytes, at: SummaryEntry.stamp(ofMinute: now))]).rows(Kinds.summaries))
        }
        for number in 0..<32 { try addGroup("\(number)") }
        #expect(#expect(throws: Problem.self) { try addGroup("last") }?.code == "too_much_data")
    }
}
