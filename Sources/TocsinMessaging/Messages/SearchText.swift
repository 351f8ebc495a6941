import TocsinModel
import TocsinReplication
import TocsinUnicode

/// What is searched in a message, and what a typed query asks for.
enum SearchText {
    /// Further words of a query are ignored.
    static let phraseLimit = 64

    private struct Fields: Decodable {
        let title: String
        let body: String
        let tags: [String]
    }

    /// A line for each field. No phrase has a line break, so none matches across two.
    static func text(of record: Record) -> String {
        guard let fields = try? JSON.decode(Fields.self, from: StoredMessage(record).json) else { return "" }
        return ([fields.title, fields.body] + fields.tags).map(\.searchable).joined(separator: "\n")
    }

    /// The words, and whatever stands between two quotes. A star at either end of a word is dropped, since any part of
    /// a word matches. Everything else stands for itself, as do quotes and stars that have nothing to apply to.
    static func phrases(in query: String) -> [String] {
        let (quote, star, space) = (UInt8(ascii: "\""), UInt8(ascii: "*"), UInt8(ascii: " "))
        var rest = Array(query.searchable.utf8)[...]
        var phrases: [String] = []
        while phrases.count < phraseLimit {
            rest = rest.drop { $0 == space }
            guard !rest.isEmpty else { break }
            var phrase = rest.prefix { $0 != space }
            if rest.first == quote, let end = rest.dropFirst().firstIndex(of: quote), end > rest.startIndex + 1 {
                (phrase, rest) = (rest[rest.startIndex + 1..<end], rest[(end + 1)...])
            } else {
                rest = rest[phrase.endIndex...]
                if let first = phrase.firstIndex(where: { $0 != star }),
                    let last = phrase.lastIndex(where: { $0 != star })
                {
                    phrase = phrase[first...last]
                }
            }
            phrases.append(String(decoding: phrase, as: UTF8.self))
        }
        return phrases
    }
}
