import Foundation
import Testing
import TocsinModel
import TocsinSQLite
import TocsinUnicode

@testable import TocsinKit

/// The node, this library and the web app each fold text for searching, and all are held to one table.
struct SearchCaseTests {
    private struct Case<Expected: Decodable>: Decodable {
        let input: String
        let expected: Expected

        init(from decoder: any Decoder) throws {
            var pair = try decoder.unkeyedContainer()
            input = try pair.decode(String.self)
            expected = try pair.decode(Expected.self)
        }
    }

    private struct Table: Decodable {
        let forms: [Case<String>]
        let queries: [Case<[String]>]
    }

    private let table: Table

    init() throws {
        let tests = URL(filePath: #filePath).deletingLastPathComponent().deletingLastPathComponent()
        table = try JSONDecoder().decode(
            Table.self, from: Data(contentsOf: tests.appending(path: "Fixtures/search.json")))
    }

    @Test func theNodeFollowsTheTable() { check { $0.searchable } }

    @Test func theLibraryFollowsTheTable() { check { $0.searchForm } }

    @Test func textThatWasStoredInAnOlderFormIsFoldedAgain() throws {
        let store = try ClientStore.sample([.topic("t"), .message("warning", body: "Soft\u{AD}ware")])
        try store.database.run("UPDATE messages SET text = ?", .text("soft\u{AD}ware"))
        #expect(try store.ids(matching: "software") == [])
        try store.refoldOlderText()
        #expect(try store.ids(matching: "software") == ["warning"])
    }

    /// Bytes are compared, as in a search, since strings are equal in any Unicode form.
    private func check(_ fold: (String) -> String) {
        for form in table.forms {
            #expect(
                Array(fold(form.input).utf8) == Array(form.expected.utf8), "\(form.input) became \(fold(form.input))")
        }
        for query in table.queries { #expect(SearchPhrases.phrases(in: fold(query.input)) == query.expected) }
    }
}
