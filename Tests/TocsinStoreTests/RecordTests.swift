import Testing
import TocsinReplication

@testable import TocsinStore

@Suite struct RecordTests {
    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test(arguments: [[1, 2, 3], [3, 2, 1], [2, 3, 1]] as [[Int64]])
    func theGreatestVersionWinsInAnyOrder(stamps: [Int64]) throws {
        for stamp in stamps {
            try file.append(.register(.stored, stamp: stamp), origin: stamp)
            if stamp == 2 { try file.store.indexTail() }
        }
        let winner = try file.store.record(for: RecordKey(.stored, .topic), in: file.partition, at: 0)
        #expect(winner?.stamp == Stamp(time: 3))
        #expect(try file.changes().news(since: Heads()) == [winner])
    }

    @Test func anOverwrittenRecordStaysUntilEveryReplicaHasItsSuccessor() throws {
        let batch = try file.append(.register(.stored, stamp: 1), .register(.stored, stamp: 2))
        try file.tidy(TidyOrder(expiryTime: 0, stableHeads: [file.partition: Heads([batch.records[0].dot])]))
        #expect(try file.rowCount() == 2)
        try file.tidy(TidyOrder(expiryTime: 0, stableHeads: [file.partition: Heads([batch.records[1].dot])]))
        #expect(try file.rowCount() == 1)
        #expect(try !file.changes().hasGap)
    }

    @Test(arguments: [false, true]) func aReaderIsToldOnceOfWhatExpiredUnseen(isTidied: Bool) throws {
        try file.append(.message("a", expiry: 100), .message("b", expiry: 900))
        let early = try file.changes(limit: 1, at: 99)
        if isTidied {
            try file.tidy(TidyOrder(expiryTime: 100))
            try file.reopen()
        }
        let late = try file.changes(at: 100)
        #expect(late.names == ["b"] && late.hasGap)
        #expect(try !file.changes(after: late, at: 100).hasGap)
        #expect(try !file.changes(after: early, at: 100).hasGap)
    }

    @Test func aGapTravelsToAReplicaThatNeverHadTheMessage() throws {
        let lane = try file.append(.message("a", expiry: 100), .message("b")).lane
        try file.tidy(TidyOrder(expiryTime: 100))
        let peer = try StoreFile()
        _ = try peer.store.commit(Commit(batches: file.store.batches(after: [LanePosition(lane, 0)])))
        let page = try peer.changes()
        #expect(page.names == ["b"] && page.hasGap)
    }

    @Test func aDeletionHidesItsScopeAtOnceAndForGood() throws {
        try file.append(.message("a"), .message("b", in: .otherTopic), .register(.deletion, stamp: 0))
        #expect(try file.changes().names == ["b"])
        try file.tidy(TidyOrder(expiryTime: 0))
        try file.reopen()
        try file.append(.message("late", stamp: 999), origin: 2)
        let page = try file.changes()
        #expect(page.names == ["b"] && !page.hasGap)
        #expect(try file.rowCount() == 2)
        #expect(try file.store.entryCount() == 1)
    }

    @Test(arguments: [1, 7, 60, 100]) func pagesGiveEveryRecordOnceInItsLanesOrder(limit: Int) throws {
        var random = SeededGenerator(seed: 1)
        let batches = (Int64(1)...3).map { origin in
            let drafts = (0..<20).map { Draft.message("\(origin)-\($0)", stamp: Int64(random.next() % 50)) }
            return file.batch(drafts + [.message("foreign", in: Scope(high: 2, low: 1))], origin: origin)
        }
        _ = try file.store.commit(Commit(batches: batches))
        var pages = [try file.changes(limit: limit)]
        while let last = pages.last, last.hasMore { pages.append(try file.changes(after: last, limit: limit)) }
        let records = pages.flatMap(\.records).map(\.record)
        #expect(pages.count == (59 + limit) / limit)
        for batch in batches {
            #expect(records.filter { $0.dot.origin == batch.lane.origin } == batch.records.dropLast())
        }
    }

    @Test func aCursorsUnknownOriginsPassThrough() throws {
        let ahead = Heads([Dot(Origin(rawValue: 1), 50), Dot(Origin(rawValue: 9), 7)])
        try file.append(.message("a"))
        let page = try file.store.changes(ChangeQuery(scope: .owner, kinds: [.message], after: ahead, limit: 9), at: 0)
        #expect(page == ChangePage(records: [], through: ahead, hasMore: false, hasGap: false))
    }

    @Test func aMessageWrittenTwiceIsNewsOnce() throws {
        try file.append(.message("a"), origin: 1)
        let first = try file.changes()
        try file.append(.message("a"), origin: 2)
        #expect(try file.changes(after: first).news(since: first.through) == [])
        #expect(try file.changes().news(since: Heads()).count == 1)
        #expect(try file.store.entryCount() == 1)
    }

    @Test func historyPagesBackwardsByStamp() throws {
        try file.append(.message("c", stamp: 3), .message("a", stamp: 1), .message("b", stamp: 2))
        var query = HistoryQuery(scope: .topic, kind: .message, isDescending: true, limit: 2)
        let first = try file.store.history(query, in: file.partition, at: 0)
        #expect(first.records.map(\.key.name) == ["c", "b"] && first.hasMore)
        query.before = HistoryQuery.Bound(stamp: Stamp(time: 2), name: "b")
        let second = try file.store.history(query, in: file.partition, at: 0)
        #expect(second.records.map(\.key.name) == ["a"] && !second.hasMore)
    }

    @Test func aHalfDroppedPartitionClaimsNothingAfterARestart() throws {
        let batch = file.batch((0...TidyBudget.usual.rowCount).map { .message("m\($0)") })
        _ = try file.store.commit(Commit(batches: [batch], nowWhole: [file.partition]))
        let order = TidyOrder(expiryTime: 0, dropping: [file.partition])
        #expect(try file.store.tidy(order).dropped == [])
        try file.reopen()
        let contents = try file.store.contents()
        #expect(contents.heads.isEmpty && contents.whole.isEmpty && contents.dropping == [file.partition])
        #expect(try file.store.tidy(order).dropped == [file.partition])
        #expect(try file.rowCount() == 0)
    }
}
