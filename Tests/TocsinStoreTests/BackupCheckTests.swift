import Foundation
import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

struct BackupCheckTests {
    @Test(arguments: [
        ("UPDATE records SET value = x'010204' WHERE name = 'b'", "the message b"),
        ("UPDATE records SET standing = 3 WHERE name = 'b'", "the message b"),
        ("DELETE FROM records WHERE name = 'b'", "row 2 of partition 0 is missing"),
        ("UPDATE by_scope SET name = 'x' WHERE name = 'b'", "the message b"),
        ("UPDATE by_expiry SET expiry = 1", "the message c"), ("UPDATE heads SET sequence = 2", "the message c"),
    ])
    func damageIsNamedWhenABackupIsMadeOrRestored(change: String, finding: String) async throws {
        let file = try StoreFile()
        try file.append(.message("a"), .message("b"), .message("c", expiry: 9))
        try file.store.indexTail()
        try DatabaseCheck.verify(file.store.database)
        #expect(try damageFoundInSteps(in: file) == nil)
        try file.store.database.execute(change)
        #expect(try damageFoundInSteps(in: file)?.description.contains(finding) == true)
        file.store.close()
        let folder = try DataFolder(path: file.folder.path)
        try FileManager.default.copyItem(atPath: file.path, toPath: folder.databasePath)

        let saved = await #expect(throws: DatabaseDamage.self) {
            try await Backup.save(nodeIn: folder.path, to: folder.path + "/backup")
        }
        let restored = await #expect(throws: DatabaseDamage.self) {
            try await Backup.restore(file.path, into: folder, salvages: false, at: 1)
        }
        #expect([saved, restored].allSatisfy { $0?.description.contains(finding) == true })
        #expect(!FileManager.default.fileExists(atPath: folder.path + "/backup"))
    }

    @Test(arguments: ["UPDATE records SET value = x'00' WHERE name = 'b'", "DELETE FROM records WHERE name = 'b'"])
    func anExportNeverPassesOverADamagedRow(change: String) throws {
        let file = try StoreFile()
        try file.append(.message("a"), .message("b"), .message("c"))
        try file.store.indexTail()
        try file.store.database.execute(change)
        #expect(throws: StoreError.self) {
            try file.store.export(file.partition, after: Heads([Dot(Origin(rawValue: 1), 1)]))
        }
    }

    @Test func aSalvageStepsOverALostPageAndKeepsDeletions() async throws {
        let file = try StoreFile()
        let drafts = (0..<200).map { number in
            Draft(
                key: RecordKey(.message, .topic, "m\(number)"), stamp: Stamp(time: 1),
                value: [UInt8](repeating: number == 100 ? 0xEE : 1, count: 500))
        }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)], nowWhole: [file.partition]))
        try file.append(.message("deleted", in: .otherTopic), .register(.deletion, in: .otherTopic, stamp: 2))
        try file.store.indexTail()
        file.store.close()
        var bytes = try Data(contentsOf: URL(filePath: file.path))
        let page = try #require(bytes.range(of: Data(repeating: 0xEE, count: 500))).lowerBound / 4096 * 4096
        bytes.resetBytes(in: page..<page + 4096)
        try bytes.write(to: URL(filePath: file.path))

        let folder = try DataFolder(path: file.folder.path)
        let restoration = try await Backup.restore(file.path, into: folder, salvages: true, at: 1)
        #expect(restoration.summary.shardCount == 1)
        let query = ChangeQuery(scope: .owner, kinds: [.message], after: Heads(), limit: 1000)
        let names = try RecordStore(path: folder.databasePath).changes(query, at: 0).names
        // A page holds at most eight such rows.
        #expect(names.count >= 192 && names.last == "m199" && !names.contains("m100"))
        let losses = try #require(restoration.losses)
        #expect(losses.isExact && losses.messageCount == 200 - names.count)
        #expect(losses.lostCount == losses.messageCount && losses.keptCount + losses.lostCount == 202)
    }

    @Test func aSalvageCountsLostRowsOfEverySort() async throws {
        let file = try StoreFile()
        try file.append(.message("a"), .message("b"), .register(.stored, stamp: 1))
        try file.store.indexTail()
        try file.append(.message("c"), .message("d"), .message("e"))
        try file.store.database.execute(
            """
            DELETE FROM records WHERE name IN ('b', 'c');
            UPDATE records SET value = x'09' WHERE kind = 64 OR name = 'd';
            """)
        file.store.close()
        let folder = try DataFolder(path: file.folder.path)
        let losses = try #require(try await Backup.restore(file.path, into: folder, salvages: true, at: 1).losses)
        let counts: [Int] = [losses.keptCount, losses.messageCount, losses.otherCount, losses.unknownCount]
        #expect(counts == [2, 2, 1, 1])
    }

    @Test(arguments: [("", "it is empty"), (String(repeating: "text ", count: 1000), "not a Tocsin database")])
    func aFileThatIsNoBackupIsNotOfferedForSalvage(content: String, finding: String) async throws {
        let file = try StoreFile()
        let folder = try DataFolder(path: file.folder.path)
        let path = folder.path + "/backup"
        try Data(content.utf8).write(to: URL(filePath: path))
        let damage = await #expect(throws: DatabaseDamage.self) {
            try await Backup.restore(path, into: folder, salvages: false, at: 1)
        }
        #expect(damage?.isSalvageable == false && damage?.description.contains(finding) == true)
    }

    @Test(arguments: [
        "UPDATE records SET value = x'00' WHERE name = 'm599'", "DELETE FROM records WHERE name = 'm599'",
    ])
    func aCheckInStepsPassesRowsThatComeAndGoAndReachesTheLast(change: String) throws {
        let file = try StoreFile()
        let drafts = (0..<600).map { Draft.message("m\($0)", expiry: $0.isMultiple(of: 4) ? 5 : nil) }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        var check = try file.store.advance(RowCheck())
        #expect(!check.isDone)
        try file.tidy(TidyOrder(expiryTime: 10))
        try file.append(.message("later"))
        while !check.isDone { check = try file.store.advance(check) }
        #expect(check.damage == nil)

        try file.store.database.execute(change)
        #expect(try damageFoundInSteps(in: file)?.description.contains("row 600") == true)
    }

    private func damageFoundInSteps(in file: StoreFile) throws -> DatabaseDamage? {
        var check = RowCheck()
        while !check.isDone { check = try file.store.advance(check) }
        return check.damage
    }
}
