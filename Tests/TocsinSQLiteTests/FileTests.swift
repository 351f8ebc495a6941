import Foundation
import Testing
import TocsinSQLite

final class FileTests {
    private let path = FileManager.default.temporaryDirectory.appending(path: "tocsin-\(UUID()).sqlite").path

    deinit {
        try? FileManager.default.removeItem(atPath: path)
    }

    @Test func aReaderSeesWhatWasCommittedAndCannotWrite() throws {
        let writer = try Database(path: path, mode: .readWriteCreate)
        try writer.execute("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        let reader = try Database(path: path, mode: .readOnly)
        #expect(try reader.first("SELECT n FROM t") { $0.integer(0) } == 7)
        #expect(throws: SQLiteError.self) { try reader.run("DELETE FROM t") }
    }

    @Test func aFileThatCannotBeOpenedIsNamed() {
        let error = #expect(throws: SQLiteError.self) { try Database(path: self.path, mode: .readOnly) }
        #expect(error?.description.contains(path) == true)
        #expect(error?.isCorruption == false)
    }

    @Test func aFileOfOtherBytesIsCorrupt() throws {
        try Data(repeating: 0x55, count: 8192).write(to: URL(filePath: path))
        let database = try Database(path: path, mode: .readWriteCreate)
        let error = #expect(throws: SQLiteError.self) { try database.run("SELECT * FROM sqlite_schema") }
        #expect(error?.isCorruption == true)
    }
}
