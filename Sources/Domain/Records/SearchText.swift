import TocsinModel
import TocsinReplication
import TocsinUnicode

/// What is searched in a message, and what a typed query asks for.
package enum SearchText {
    private struct Fields: Decodable {
        let title: String
        let body: String
        let tags: [String]
    }

    /// A line for each field. No phrase has a line break, so none matches across two.
    @Sendable package static func text(of record: Record) -> String {
        guard let fields = try? JSON.decode(Fields.self, from: StoredMessage(record).json) else { return "" }
        return ([fields.title, fields.body] + fields.tags).map(\.searchable).joined(separator: "\n")
    }

    package static func phrases(in query: String) -> [String] { SearchPhrases.phrases(in: query.searchable) }
}
