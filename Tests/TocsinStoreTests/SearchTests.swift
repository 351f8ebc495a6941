import Foundation
import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

@Suite struct SearchTests {
    private static let text: EntryText = { String(decoding: $0.value, as: UTF8.self) }

    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test(arguments: [0, 5, 1000], [false, true])
    func pagesAreCompleteAndInOrderHoweverMuchIsIndexed(steps: Int, isDescending: Bool) throws {
        var random = SeededGenerator(seed: 7)
        // Every tenth arrives far out of order, as after a handover.
        let drafts = (0..<2500).map { index in
            let stamp = index % 10 == 0 ? Int64(random.next() % 2500) : Int64(index)
            let scope: Scope = index % 7 == 0 ? .otherTopic : .topic
            return entry("m\(index)", "host db-\(index % 13) abc bcd", in: scope, stamp: stamp / 2)
        }
        try commit(drafts)
        try keepUp(steps: steps)
        var expected = drafts.filter { $0.key.scope == .topic && $0.value.contains("db-12".utf8) }
            .sorted { ($0.stamp, $0.key.name) < ($1.stamp, $1.key.name) }.map(\.key.name)
        if isDescending { expected.reverse() }

        var query = SearchQuery(scopes: [.topic], phrases: ["db-12", "os"], isDescending: isDescending, limit: 40)
        var pages = [try run(query)]
        while let page = pages.last, page.hasMore, let last = page.records.last {
            if isDescending { query.before = .init(of: last) } else { query.after = .init(of: last) }
            pages.append(try run(query))
        }
        #expect(pages.flatMap(\.records).map(\.key.name) == expected)
        #expect(pages.count == (expected.count + 39) / 40)
        #expect(try find("abcd") == [])
    }

    @Test func theIndexSparesASearchFromExtractingAnyText() throws {
        try commit((0..<1500).map { entry("m\($0)", $0 == 700 ? "磁盘已满" : "routine", stamp: Int64($0)) })
        try keepUp()
        var search = Search(query("盘"), in: file.partition, at: 0)
        try file.store.advance(&search) { _ in "" }
        #expect(search.page?.records.map(\.key.name) == ["m700"])
    }

    @Test(arguments: [false, true]) func aSearchMissesNothingWhileTheIndexGrowsUnderIt(isDescending: Bool) throws {
        try commit((0..<6000).map { entry("m\($0)", $0 % 10 == 0 ? "needle" : "hay", stamp: Int64($0)) })
        let query = SearchQuery(scopes: [.topic], phrases: ["needle"], isDescending: isDescending, limit: 1000)
        var search = Search(query, in: file.partition, at: 0)
        for _ in 0..<100 where search.page == nil {
            try file.store.advance(&search, text: Self.text)
            try keepUp(steps: 9)
        }
        let stamps = search.page?.records.map(\.stamp.time) ?? []
        #expect((isDescending ? stamps.reversed() : stamps) == Array(stride(from: 0, to: 6000, by: 10)))
    }

    @Test func aStepStopsAfterALargeEntry() throws {
        try commit((0..<3).map { entry("m\($0)", String(repeating: "large ", count: 40_000)) })
        var search = Search(query("absent"), in: file.partition, at: 0)
        try file.store.advance(&search, text: Self.text)
        #expect(search.remaining?.count == 2)
        try keepUp(steps: 1)
        #expect(try count("search_texts") == 1)
    }

    @Test func aBusyStoreIndexesNothing() throws {
        try commit([entry("a", "disk")])
        #expect(try !file.store.keepUpSearchIndex(mayIndex: false, uptime: .zero, text: Self.text))
        #expect(try count("search_texts") == 0 && find("disk") == ["a"])
    }

    @Test func twinsAreFoundOnceAndExpiredOrDeletedEntriesNotAtAll() throws {
        try commit([entry("a", "disk"), entry("b", "disk", expiry: 100)])
        try keepUp()
        try file.append(entry("a", "disk"), origin: 2)
        #expect(try run(query("disk"), at: 100).records.map(\.key.name) == ["a"])
        try file.append(.register(.deletion, stamp: 0))
        #expect(try find("disk") == [])
    }

    enum Removal: CaseIterable { case expiry, topic, owner, handover }

    @Test(arguments: Removal.allCases) func removedWordsLeaveTheFileAndItsLog(_ removal: Removal) throws {
        // The index stores a term without the start that it shares with the one before, so these begin like no other.
        let words = ["xyzzy", "🦓"]
        let neighbour = Scope(high: 2 << 56, low: 1)
        let lane = Lane(neighbour.shard, Origin(rawValue: 1))
        let kept = (1...600).map {
            Record(
                entry("k\($0)", "kept \((0..<40).map { "\($0 * 7919)" }) \($0)", in: neighbour),
                dot: Dot(lane.origin, Int64($0)))
        }
        _ = try file.store.commit(Commit(batches: [Batch(lane: lane, after: 0, through: 600, records: kept)]))
        try commit((0..<600).map { entry("m\($0)", "\(words[$0 % 2]) \($0)", expiry: 100) })
        try keepUp()
        #expect(try count("search_terms_data WHERE instr(block, CAST('🦓' AS BLOB))") != 0)

        if removal == .topic { try file.append(.register(.deletion, stamp: 0)) }
        if removal == .owner { try file.append(.register(.deletion, in: .owner, stamp: 0)) }
        try file.tidy(
            TidyOrder(expiryTime: removal == .expiry ? 100 : 0, dropping: removal == .handover ? [file.partition] : []))
        try keepUp(steps: 2)
        try file.reopen()
        try keepUp()

        for path in [file.path, file.path + "-wal"] {
            let bytes = FileManager.default.contents(atPath: path) ?? Data()
            #expect(words.filter { bytes.range(of: Data($0.utf8)) != nil } == [], "\(path)")
        }
        #expect(try count("search_texts") == 600)
        let query = SearchQuery(scopes: [neighbour], phrases: ["kept"], isDescending: true, limit: 1000)
        #expect(try run(query, in: neighbour.shard).records.count == 600)
    }

    @Test func segmentsAreMergedInStepsThatIndexNothing() throws {
        var indexedCounts: [Int64?] = []
        for index in 0..<17 {
            try commit([entry("m\(index)", "disk")])
            try keepUp(steps: 1)
            indexedCounts.append(try count("search_texts"))
        }
        #expect(indexedCounts == Array(1...16) + [16])
        try keepUp()
        #expect(try count("(SELECT DISTINCT segid FROM search_terms_idx)") == 2)
    }

    @Test func anIndexOfMostlyRemovedEntriesIsDiscardedInStepsAndMadeAgain() throws {
        let removedCount = Int(RecordStore.discardMargin) + 10
        try commit((0..<removedCount).map { entry("m\($0)", "xyzzy disk", expiry: 100) } + [entry("kept", "disk")])
        try keepUp()
        try file.tidy(TidyOrder(expiryTime: 100))

        var textCounts: Set<Int64> = []
        for _ in 0..<20 {
            try keepUp(steps: 1)
            textCounts.insert(try count("search_texts") ?? 0)
            #expect(try find("disk") == ["kept"])
            try file.reopen()
        }
        // Erasing would have left the kept entry's text in place.
        #expect(textCounts.contains(0) && textCounts.contains { 1 < $0 && $0 < removedCount })
        #expect(try count("search_texts") == 1 && count("search_removed") == 0)
        for path in [file.path, file.path + "-wal"] {
            #expect(FileManager.default.contents(atPath: path)?.range(of: Data("xyzzy".utf8)) == nil, "\(path)")
        }
    }

    @Test func steadyExpiryDiscardsNothing() throws {
        for round in Int64(1)...5 {
            try commit((0..<1000).map { entry("m\(round)-\($0)", "disk", expiry: round + 1) })
            try keepUp()
            try file.tidy(TidyOrder(expiryTime: round))
            #expect(try !file.store.hasLostMostEntries())
        }
    }

    @Test func aDamagedIndexIsMadeAgain() throws {
        try commit([entry("a", "disk")])
        try keepUp()
        try file.store.database.execute("DELETE FROM search_terms_data WHERE id > 10")
        try file.reopen()
        #expect(throws: StoreError.self) { try find("disk") }
        #expect(try find("disk") == ["a"])
        try keepUp()
        #expect(try count("search_texts") == 1 && find("disk") == ["a"])
    }

    private func entry(_ name: String, _ text: String, in scope: Scope = .topic, stamp: Int64 = 1, expiry: Int64? = nil)
        -> Draft
    {
        Draft(key: RecordKey(.message, scope, name), stamp: Stamp(time: stamp), expiry: expiry, value: Array(text.utf8))
    }

    private func commit(_ drafts: [Draft]) throws {
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        try file.store.indexTail()
    }

    private func keepUp(steps: Int = 1000) throws {
        for _ in 0..<steps where try !file.store.keepUpSearchIndex(mayIndex: true, uptime: .zero, text: Self.text) {
            return
        }
        #expect(steps < 1000, "the upkeep does not end")
    }

    private func query(_ phrase: String) -> SearchQuery {
        SearchQuery(scopes: [.topic], phrases: [phrase], isDescending: false, limit: 10)
    }

    private func find(_ phrase: String) throws -> [String] { try run(query(phrase)).records.map(\.key.name) }

    private func run(_ query: SearchQuery, in partition: Partition? = nil, at time: Int64 = 0) throws -> HistoryPage {
        var search = Search(query, in: partition ?? file.partition, at: time)
        for _ in 0..<1000 where search.page == nil { try file.store.advance(&search, text: Self.text) }
        return try #require(search.page)
    }

    private func count(_ rows: String) throws -> Int64? {
        try file.store.database.execute(
            "DROP VIEW IF EXISTS counted; CREATE TEMP VIEW counted AS SELECT 1 FROM \(rows)")
        return try file.store.database.first("SELECT count(*) FROM counted") { $0.integer(0) }
    }
}
