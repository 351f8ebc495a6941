import Foundation
import Testing
import TocsinSQLite

@testable import TocsinMonitoring

final class SpoolTests {
    private let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-spool-\(UUID())")
    private var path: String { folder.appending(path: "forward.db").path }

    init() throws { try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(at: folder) }

    @Test func batchesStayUntilTheyAreRemovedAndOnlyOneUsersAreJoined() throws {
        let first = Spool(path: path, byteLimit: 100)
        _ = try first.append([batch("a", of: "ann"), batch("b", of: "ann"), batch("c", of: "ann")])
        _ = try first.append([batch("d", of: "bob")])
        #expect(try first.oldest(joinedUpTo: 2)?.lines == Array("ab".utf8))
        first.close()

        let second = Spool(path: path, byteLimit: 100)
        #expect(try takeAll(from: second) == ["ab", "c", "d"])
        #expect(second.byteCount == 0)
    }

    @Test func theOldestAreDroppedAtTheLimitAndARequestUnderWayRemovesNoLaterOne() throws {
        let spool = Spool(path: path, byteLimit: 4)
        #expect(try spool.append([batch("old", of: "ann")]) == 0)
        let underWay = try #require(try spool.oldest(joinedUpTo: 2))
        #expect(try spool.append([batch("new", of: "ann")]) == 3)
        try spool.remove(through: underWay.lastID)
        #expect(spool.byteCount == 3)
        #expect(try takeAll(from: spool) == ["new"])
    }

    @Test func aDamagedFileCostsOneFailure() throws {
        try Data(repeating: 7, count: 8192).write(to: URL(filePath: path))
        let spool = Spool(path: path, byteLimit: 100)
        #expect(throws: SQLiteError.self) { try spool.oldest(joinedUpTo: 2) }
        _ = try spool.append([batch("a", of: "ann")])
        #expect(try takeAll(from: spool) == ["a"])
    }

    private func batch(_ text: String, of user: String) -> Spool.Batch {
        Spool.Batch(user: user, lines: Array(text.utf8))
    }

    private func takeAll(from spool: Spool) throws -> [String] {
        var texts: [String] = []
        while let request = try spool.oldest(joinedUpTo: 2) {
            texts.append(String(decoding: request.lines, as: UTF8.self))
            try spool.remove(through: request.lastID)
        }
        return texts
    }
}
