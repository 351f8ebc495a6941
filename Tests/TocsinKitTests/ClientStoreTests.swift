import Foundation
import Testing
import TocsinModel
import TocsinReplication
import TocsinSQLite

@testable import TocsinKit

struct ClientStoreTests {
    @Test(arguments: 1...40 as ClosedRange<UInt64>)
    func anyOrderWithRepeatsGivesTheSameStore(seed: UInt64) throws {
        var random = SeededGenerator(seed: seed)
        let changes: [Change] = [
            .topic("t", named: "old"), .topic("t", named: "new", version: 2), .topic("gone"), .deletion(.topic, "gone"),
            .message("a"), .message("b", body: "first"), .message("b", body: "twin", at: 1001, version: 2),
            .message("c", at: 1002), .message("d"), .deletion(.message, "d"), .message("e", in: "gone"),
            .message("f", in: "yet to come"), .read("a"), .read("c"), .deletion(.read, "c"), .read("absent"),
            .ack("b", by: "ana"), .ack("b", by: "ben", version: 2),
            Change(kind: .unknown("poll"), id: "a", version: "z"),
        ]
        let store = try ClientStore.sample()
        var rest = (changes + changes.filter { _ in Bool.random(using: &random) }).shuffled(using: &random)[...]
        while !rest.isEmpty {
            let count = Int.random(in: 1...5, using: &random)
            try store.take(Array(rest.prefix(count)))
            rest = rest.dropFirst(count)
        }
        let found = try store.messages(MessageFilter(), limit: 10, before: nil).map {
            "\($0.message.body) \($0.isRead) \($0.acknowledgement?.userName ?? "-")"
        }
        #expect(found == ["c false -", "twin false ben", "a true -"])
        #expect(try store.summaries().map { "\($0.name) \($0.unreadCount) \($0.latest?.id ?? "")" } == ["new 2 c"])
        #expect(try store.unreadCount() == 2)
    }

    @Test func aPageAndItsCursorCommitTogether() throws {
        let store = try ClientStore.sample([.topic("t")])
        try store.database.execute(
            "CREATE TRIGGER fault BEFORE INSERT ON messages WHEN new.id = 'b' BEGIN SELECT raise(ABORT, 'disk'); END")
        #expect(throws: TocsinError.self) {
            try store.apply(SyncPage(changes: [.message("a"), .message("b")], cursor: "next"), epoch: 0)
        }
        #expect(try store.ids().isEmpty && store.feed.cursor == "cursor")
    }

    @Test func aResetKeepsTheOldCopyUntilTheNewOneIsWhole() throws {
        let store = try ClientStore.sample([
            .topic("t", named: "later", version: 5), .message("kept"), .message("lost"), .read("kept"),
        ])
        try store.take([.topic("t", named: "restored")], more: true, reset: true)
        #expect(try store.apply(SyncPage(changes: [.message("stale")], cursor: "old"), epoch: 0) == nil)
        try store.take(
            [.message("kept"), .message("new"), .topic("shared"), .message("past", in: "shared")], incomplete: true)
        #expect(try store.ids() == ["kept", "lost", "new", "past"])
        try store.take([])
        #expect(try store.ids() == ["kept", "new", "past"] && store.unreadCount() == 3)
        #expect(try store.topic(id: "t")?.name == "restored")
        #expect(try store.dueMessages().map(\.id) == ["new"])
    }

    @Test func aResetUndoesADeletionAndItsOldMessagesAreNoNews() throws {
        let store = try ClientStore.sample([.topic("t"), .message("old"), .deletion(.topic, "t")])
        try store.take([.topic("t"), .message("old"), .message("new", at: 3000)], reset: true)
        #expect(try store.ids() == ["old", "new"] && store.topic(id: "t") != nil)
        #expect(try store.dueMessages().map(\.id) == ["new"])
    }

    @Test func aTopicThatIsLeftIsDroppedAndWhatCameBeforeJoiningIsNoNews() throws {
        func joined(at time: Int64, version: String) -> Change {
            var topic = Topic(id: "t", name: "t")
            topic.joinedAt = Timestamp(milliseconds: time)
            return Change(kind: .topic, id: "t", version: version, data: .topic(topic))
        }
        let store = try ClientStore.sample()
        try store.take([joined(at: 1200, version: "1"), .message("old", at: 1100), .message("new", at: 1300)])
        #expect(try store.ids() == ["old", "new"] && store.dueMessages().map(\.id) == ["new"])

        try store.take([Change(kind: .topic, id: "t", version: "2", deleted: true), .message("late", at: 1400)])
        #expect(try store.ids() == [] && store.topic(id: "t") == nil)

        try store.take([joined(at: 1500, version: "3"), .message("new", at: 1300), .message("newer", at: 1600)])
        #expect(try store.ids() == ["new", "newer"] && store.dueMessages().map(\.id) == ["newer"])

        // The client never heard that this membership ended.
        try store.take([joined(at: 1800, version: "4"), .message("owed", at: 1700)])
        #expect(try store.dueMessages().map(\.id) == ["owed", "newer"])
    }

    @Test func anExpiredMessageIsHiddenAtOnceAndDeletedWhenBothClocksAgree() throws {
        let store = try ClientStore.sample([
            .topic("t"), .message("a", expires: 9000), .read("a"), .message("b", expires: 9000),
        ])
        func rowCount() throws -> Int64? {
            try store.database.first("SELECT (SELECT count(*) FROM messages) + count(*) FROM marks") { $0.integer(0) }
        }
        let before = try store.revision()
        store.now = { 5 * .day }
        #expect(try store.ids().isEmpty && store.unreadCount() == 0 && store.revision() != before)
        try store.noteClusterTime(Timestamp(milliseconds: 3000))
        try store.take([])
        #expect(try store.ids() == ["a", "b"] && rowCount() == 3)
        store.now = { 6 * .day }
        try store.take([])
        #expect(try rowCount() == 0)
    }

    @Test(arguments: [
        ("db-01 DISK", ["disk"]), (#""disk full""#, ["disk"]), (#""full disk""#, []), ("“disk full”", ["disk"]),
        ("cafe STRASSE", ["accents"]), ("磁盘", ["other"]), ("🚀", ["other"]), ("%", ["other"]), ("_", []),
        ("dis*", ["disk"]),
        ("' OR 1=1 --", []), ("\0 ", ["accents", "disk", "other"]), ("ｄｉｓｋ", ["disk"]),
    ])
    func searchTakesWhatPeopleType(query: String, expected: [String]) throws {
        let store = try ClientStore.sample([
            .topic("t"), .message("disk", body: "Disk\n full on DB-01"),
            .message("accents", body: "Cafe\u{301} Straße"),
            .message("other", body: "磁盘已满 100% 🚀 a" + String(repeating: "\u{301}\u{316}", count: 50_000)),
        ])
        #expect(try store.ids(matching: query) == expected)
    }

    @Test func pagesOfSeveralTopicsLeaveNothingOut() throws {
        let ids = (10..<50).map(String.init)
        let store = try ClientStore.sample(
            [.topic("0"), .topic("1"), .topic("2")]
                + (10..<50).map { .message("\($0)", in: "\($0 % 3)", at: Int64($0 / 7)) })
        var found: [StoredMessage] = []
        while case let page = try store.messages(MessageFilter(), limit: 6, before: found.last), !page.isEmpty {
            found += page
        }
        #expect(found.reversed().map(\.id) == ids)
    }

    @Test func aFullOutboxRefusesMoreAndForgetsNothingThatWaits() throws {
        let store = try ClientStore.sample()
        try store.add(OutboxItem(.publish, topic: "first"))
        try store.database.run("UPDATE outbox SET size = ?", .integer(ClientStore.waitingByteLimit))
        #expect(#expect(throws: TocsinError.self) { try store.add(OutboxItem(.publish, topic: "t")) }?.kind == .storage)
        try store.database.run("UPDATE outbox SET size = 1")
        for _ in 0...ClientStore.sentLimit {
            var item = OutboxItem(.publish, topic: "t")
            try store.add(item)
            item.state = .sent
            try store.update(item)
        }
        #expect(try store.outbox().count == 101 && store.firstWaitingItem()?.topic == "first")
    }

    @Test(arguments: [("PRAGMA user_version = 3", "format 3"), ("PRAGMA application_id = 7", "another program")])
    func aFileOfAnotherFormatIsRefusedUntouched(change: String, cause: String) throws {
        try withFile { location in
            try ClientStore.sample([.topic("t")], at: location).database.execute(
                "PRAGMA journal_mode = DELETE; " + change)
            let before = try Data(contentsOf: location)
            let error = #expect(throws: TocsinError.self) { try TocsinClient(storeAt: location) }
            #expect(error?.description.contains(cause) == true)
            #expect(try Data(contentsOf: location) == before)
        }
    }

    @Test func anObserverHearsOfAnotherProcesssWrites() async throws {
        let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-\(UUID().uuidString)")
        defer { try? FileManager.default.removeItem(at: folder) }
        let other = try ClientStore.sample([.topic("t")], at: folder.appending(path: "db"))
        var counts = try TocsinClient(storeAt: folder.appending(path: "db")).observe(.unreadCount).makeAsyncIterator()
        #expect(try await counts.next() == 0)
        try other.take([.message("a")])
        #expect(try await counts.next() == 1)
    }
}
