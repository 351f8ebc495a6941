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
        try file.store.database.execute(change)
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
        #expect(restoration.losses != nil && restoration.summary.shardCount == 1)
        let query = ChangeQuery(scope: .owner, kinds: [.message], after: Heads(), limit: 1000)
        let names = try RecordStore(path: folder.databasePath).changes(query, at: 0).names
        // A page holds at most eight such rows.
        #expect(names.count >= 192 && names.last == "m199" && !names.contains("m100"))
    }
}
