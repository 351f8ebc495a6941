import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

@Suite struct GapTests {
    private let neighbour = Scope(high: 2, low: 1)
    private let file: StoreFile
    private let lane: Lane

    init() throws {
        file = try StoreFile()
        lane = try file.append(.message("mine"), .message("brief", in: neighbour, expiry: 100)).lane
        try file.tidy(TidyOrder(expiryTime: 100))
    }

    @Test func anotherUsersExpiryIsNoGapHereOrAtAReplicaThatCopiesThis() throws {
        for replica in [file, try file.copyToPeer(lane)] {
            try replica.reopen()
            #expect(try !replica.changes().hasGap)
            let theirs = ChangeQuery(scope: Scope(high: 2, low: 0), kinds: [.message], after: Heads(), limit: 9)
            #expect(try replica.store.changes(theirs, at: 100).hasGap)
        }
    }

    @Test func aTopicThatIsNotSharedWithTheReaderOrIsDeletedGivesNoGap() throws {
        try file.append(.message("private", in: .otherTopic, expiry: 100))
        try file.tidy(TidyOrder(expiryTime: 100))
        #expect(try file.changes().hasGap)
        var shared = ChangeQuery(scope: .owner, kinds: [.message], after: Heads(), limit: 9)
        shared.items = [.topic]
        #expect(try !file.store.changes(shared, at: 100).hasGap)
        try file.append(.register(.deletion, in: .otherTopic, stamp: 1))
        #expect(try !file.changes().hasGap)
    }

    @Test func anExpiryWhoseOwnerWasNotRecordedIsEverybodysGap() throws {
        let peer = try StoreFile()
        _ = try peer.store.commit(
            Commit(batches: [Batch(lane: lane, after: 0, through: 2, records: [], expiredThrough: 2)]))
        #expect(try peer.changes().hasGap)
        try file.store.database.execute("DROP TABLE expired_entries")
        try file.reopen()
        #expect(try file.changes().hasGap)
    }
}
