import Foundation
import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

@Suite struct FileTests {
    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test func anUnindexedTailSurvivesReopening() throws {
        try file.append(.message("a"), .register(.resident, stamp: 1))
        try file.store.indexTail()
        let tail = try file.append(.message("b"), .register(.resident, stamp: 2))
        try file.reopen()
        #expect(file.store.unindexedCount == 2)
        let contents = try file.store.contents()
        #expect(contents.heads[file.partition] == Heads([tail.records[1].dot]))
        #expect(contents.registers[file.partition, tail.records[1].key] == tail.records[1])
        #expect(try file.store.record(for: tail.records[0].key, in: file.partition, at: 0) == tail.records[0])
        #expect(try file.changes().names == ["a", "b"])
        #expect(try file.store.entryCount() == 2)
    }

    @Test func aCommitIsFlushedEvenAfterUnflushedUpkeep() throws {
        try file.tidy(TidyOrder(expiryTime: 0))
        try file.append(.message("a"))
        #expect(try file.store.database.first("PRAGMA synchronous") { $0.integer(0) } == 2)
    }

    @Test func aNewerFormatIsRefusedAndLeftUntouched() throws {
        try file.append(.message("a"))
        try file.store.database.execute("PRAGMA user_version = 3")
        file.store.close()
        try expectRefusal(of: file.path, saying: "has format 3")
    }

    @Test func format1MovesToFormat2AndKeepsItsRecords() throws {
        try file.append(.message("a"), .message("b"))
        try file.store.database.execute("DROP TABLE key_progress; PRAGMA user_version = 1")
        try file.reopen()
        #expect(try file.store.database.first("PRAGMA user_version") { $0.integer(0) } == 2)
        #expect(file.store.hasKeyProgress)
        #expect(try file.changes().names == ["a", "b"])
    }

    @Test func anotherProgramsDatabaseIsRefusedAndLeftUntouched() throws {
        let path = file.folder.appending(path: "other.db").path
        try Database(path: path, mode: .readWriteCreate).execute("CREATE TABLE things (name)")
        try expectRefusal(of: path, saying: "is not a Tocsin database")
    }

    @Test func aFileThatIsNoDatabaseIsRefusedAndLeftUntouched() throws {
        let path = file.folder.appending(path: "notes.txt").path
        try String(repeating: "not a database\n", count: 100).write(toFile: path, atomically: false, encoding: .utf8)
        try expectRefusal(of: path, saying: "is not a Tocsin database")
    }

    @Test func aCopyHasEverythingCommittedBeforeItAndNothingAfter() throws {
        try file.append(.message("a"))
        let path = file.folder.appending(path: "copy.db").path
        try Database(path: file.path, mode: .readOnly).copy(to: Database(path: path, mode: .readWriteCreate))
        try file.append(.message("b"))
        let query = ChangeQuery(scope: .owner, kinds: [.message], after: Heads(), limit: 10)
        #expect(try RecordStore(path: path).changes(query, at: 0).names == ["a"])
    }

    @Test func aFailedCommitStoresNothing() throws {
        var beyond = file.batch([.message("b")], origin: 2)
        (beyond.after, beyond.through, beyond.records) = (5, 6, [])
        let outcome = file.store.perform(.commit(Commit(batches: [file.batch([.message("a")]), beyond])))
        #expect(outcome == .commitFailed(reason: "the store is inconsistent: a batch starts beyond its lane's head"))
        #expect(try file.store.contents().heads.isEmpty)
        #expect(try file.changes().names == [])
    }

    @Test func readsGoOnWhenTheIndexesCannotBeCommitted() throws {
        try file.append(.message("a"))
        // Like a full disk, a deferred constraint lets the statements run and fails their commit.
        try file.store.database.execute(
            """
            PRAGMA foreign_keys = ON;
            CREATE TABLE parents (id INTEGER PRIMARY KEY);
            CREATE TABLE orphans (id REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
            CREATE TRIGGER refuse AFTER UPDATE ON progress BEGIN INSERT INTO orphans VALUES (1); END;
            """)
        #expect(throws: SQLiteError.self) { try file.store.indexTail() }
        #expect(try file.changes().names == ["a"])
        #expect(try file.store.lastEntries(of: .topic).count == 1)
        try file.store.database.execute("DROP TRIGGER refuse")
        try file.append(.message("b"))
        #expect(try file.changes().names == ["a", "b"])
        #expect(try file.store.entryCount() == 2)
    }

    @Test func aDamagedRowIsNeverServedAndIsRepairedFromAPeer() throws {
        let batch = try file.append(.message("a"), .message("b"))
        try file.store.database.execute("UPDATE records SET value = x'00' WHERE name = 'a'")
        let page = try file.changes()
        #expect(page.names == [] && page.damaged == [batch.records[0].dot])
        #expect(throws: StoreError.self) { try file.store.record(for: batch.records[0].key, in: file.partition, at: 0) }
        let stretch = Stretch(lane: batch.lane, after: 0, through: 2, time: 0)
        #expect(try file.store.liveRecords(in: stretch).records == [batch.records[1]])

        _ = try file.store.commit(Commit(repairs: [batch]))
        #expect(try file.store.liveRecords(in: stretch) == batch)
    }

    private func expectRefusal(of path: String, saying words: String) throws {
        let before = FileManager.default.contents(atPath: path)
        let error = #expect(throws: StoreError.self) { try RecordStore(path: path) }
        #expect(error?.description.contains(words) == true)
        #expect(FileManager.default.contents(atPath: path) == before)
    }
}
