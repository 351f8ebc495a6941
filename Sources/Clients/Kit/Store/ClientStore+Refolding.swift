import TocsinModel
import TocsinSQLite

extension ClientStore {
    /// Goes up whenever `searchForm` changes, since a query finds only text that was folded as it is.
    private static let searchFormVersion = 2

    /// Folds the searched text of every message again, unless that has been done for this version.
    func refoldOlderText() throws {
        guard try self[.searchFormVersion] != Self.searchFormVersion else { return }
        let ids = try file.read { try database.query("SELECT id FROM messages WHERE json IS NOT NULL") { $0.text(0) } }
        guard !ids.isEmpty else { return }
        try file.write {
            for id in ids {
                let message = try database.first("SELECT json FROM messages WHERE id = ?", .text(id)) {
                    try $0.optionalValue(0) as Message?
                }
                guard let text = message??.searchedText else { continue }
                try database.run("UPDATE messages SET text = ?1 WHERE id = ?2 AND text != ?1", .text(text), .text(id))
            }
            try set(.searchFormVersion, to: Self.searchFormVersion)
        }
    }
}
