import Foundation
import TocsinEventLoop
import TocsinHarness
import TocsinSQLite

extension NodeProcess {
    /// Returns once the node's search index holds exactly this many messages.
    func waitUntilIndexed(_ count: Int64) async throws {
        try await Wait.until("\(name) has indexed \(count) messages") {
            try Database(path: dataFolder + "/tocsin.db", mode: .readOnly)
                .first("SELECT count(*) FROM search_texts") { $0.integer(0) } == count
        }
    }

    /// Those of the words that are anywhere in the bytes of the node's database or its log.
    func wordsOnDisk(among words: [String]) -> [String] {
        let files = ["", "-wal"].compactMap { FileManager.default.contents(atPath: dataFolder + "/tocsin.db" + $0) }
        return words.filter { word in files.contains { $0.range(of: Data(word.utf8)) != nil } }
    }
}
