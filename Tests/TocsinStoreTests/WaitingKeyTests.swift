import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

/// Keys that fall all over the index wait in memory, and nobody can tell.
struct WaitingKeyTests {
    private static let floodCount = 1500

    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test func onlyTheScatteredKeysOfAFloodWait() throws {
        try index((0..<Self.floodCount).map { .message("ab\($0)") })
        try index((0..<100).map { .message(Self.name($0)) })
        #expect(file.store.memory.waitingKeys.count == 0)
        try flood(1)
        #expect(file.store.memory.waitingKeys.count == Self.floodCount)
    }

    @Test func everyReadFindsAKeyThatWaits() throws {
        try index([.message(Self.name(7) + "a"), .message(Self.name(7) + "c")])
        try flood(0, with: [.message(Self.name(7) + "b"), .message(Self.name(7) + "c")])
        let store = file.store
        try expectEveryKey(ofFloods: 1, in: store)
        #expect(try store.twins(for: Self.key(Self.name(7) + "c"), in: file.partition).count == 2)
        let found = try store.records(withPrefix: Self.key(Self.name(7)), at: 0, limit: 3)
        #expect(found.map(\.key.name) == ["", "a", "b"].map { Self.name(7) + $0 })
        var count = KeyCount(of: .message, in: .topic)
        while !count.isDone { count = try store.advance(count) }
        #expect(count.total == Self.floodCount + 3)
    }

    @Test func aKeyThatWaitsIsOverwrittenAndExpiresLikeAnyOther() throws {
        try flood(0, with: [.register(.stored, stamp: 1), .message("brief", expiry: 5)])
        try index([.register(.stored, stamp: 2)])
        try file.tidy(TidyOrder(expiryTime: 10))
        #expect(try file.store.twins(for: RecordKey(.stored, .topic), in: file.partition).map(\.stamp.time) == [2])
        #expect(try file.store.countWaitingKeys() == file.store.memory.waitingKeys.count)
        try file.store.fileAllWaitingKeys()
        #expect(try filedCount(in: file.store) == Self.floodCount + 1)
        try DatabaseCheck.verify(file.store.database)
    }

    @Test func aCrashAtAnyPointOfASweepLosesNoKey() throws {
        file.store.waitingKeyLimit = 2 * Self.floodCount
        for number in 0..<7 {
            try flood(number)
            #expect(file.store.memory.waitingKeys.count < 4 * Self.floodCount)
            let copy = try Database(path: ":memory:", mode: .readWriteCreate)
            try file.store.copy(to: copy)
            let restarted = try RecordStore(copy, path: "copy")
            #expect(restarted.memory.waitingKeys.count == file.store.memory.waitingKeys.count)
            #expect(try restarted.countWaitingKeys() + filedCount(in: restarted) == (number + 1) * Self.floodCount)
            guard number == 6 else { continue }
            try DatabaseCheck.verify(copy)
            try expectEveryKey(ofFloods: 7, in: restarted)
        }
        let whole = try #require(try RecordStore.lastPositionWithWholeKeys(in: file.store.database))
        #expect(whole >= Self.floodCount)
    }

    @Test func aTransactionThatFailsLeavesTheKeysAsTheyWere() throws {
        file.store.waitingKeyLimit = Self.floodCount
        try flood(0)
        _ = try file.store.commit(Commit(batches: [file.batch(Self.drafts(ofFlood: 1))]))
        #expect(throws: StoreError.self) {
            try file.store.transaction(flushed: false) {
                try file.store.addTailToIndexes()
                throw StoreError.inconsistent("the disk has failed")
            }
        }
        try expectEveryKey(ofFloods: 2, in: file.store)
        try file.store.indexTail()
        try expectEveryKey(ofFloods: 2, in: file.store)
    }

    @Test func keysAreFiledWhenTheFloodIsOverOrTheStoreCloses() throws {
        try flood(0)
        _ = try file.store.tidy(TidyOrder(expiryTime: 0))
        #expect(try filedCount(in: file.store) == 0)
        _ = try file.store.tidy(TidyOrder(expiryTime: 0))
        #expect(try filedCount(in: file.store) == Self.floodCount)
        try flood(1)
        try file.reopen()
        #expect(try filedCount(in: file.store) == 2 * Self.floodCount)
        #expect(try RecordStore.lastPositionWithWholeKeys(in: file.store.database) == nil)
    }

    private static func name(_ number: Int) -> String {
        var hash = Fingerprint()
        hash.add(Int64(number))
        return String(String(hash.value, radix: 36).reversed())
    }

    private static func key(_ name: String) -> RecordKey { RecordKey(.message, .topic, name) }

    private static func drafts(ofFlood number: Int) -> [Draft] {
        (0..<floodCount).map { .message(name(number * floodCount + $0)) }
    }

    private func flood(_ number: Int, with others: [Draft] = []) throws {
        try index(Self.drafts(ofFlood: number) + others)
    }

    private func index(_ drafts: [Draft]) throws {
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        try file.store.indexTail()
    }

    private func filedCount(in store: RecordStore) throws -> Int {
        Int(try store.database.first("SELECT count(*) FROM by_key") { $0.integer(0) } ?? 0)
    }

    private func expectEveryKey(ofFloods count: Int, in store: RecordStore) throws {
        let wrong = try (0..<count * Self.floodCount).filter {
            try store.twins(for: Self.key(Self.name($0)), in: file.partition).count != 1
        }
        #expect(wrong.isEmpty)
    }
}
