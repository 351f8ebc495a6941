import TocsinReplication

/// Turns text into the terms that FTS5 keeps: every three characters in a row, and every character outside ASCII alone.
///
/// Any part of a text has only terms that the text has, so no script needs word boundaries. The reverse is not true,
/// so whatever the index finds is checked against its text. Removal names an entry's terms again, which makes them
/// part of the database format.
enum SearchTerms {
    /// More terms would hardly narrow a search, and each costs a walk through the index.
    static let queryLimit = 24
    /// A search of more scopes than this asks the index for their owners.
    static let scopeLimit = 16

    private static let space = UInt8(ascii: " ")

    /// An entry's terms, with spaces between them.
    static func document(_ text: [UInt8], in scope: Scope) -> String {
        "\(mark(of: scope)) \(mark(of: scope.owner)) " + String(decoding: terms(of: text), as: UTF8.self)
    }

    /// An FTS5 query for the entries that may match. Terms have no punctuation, so typed text cannot become syntax.
    static func expression(for query: SearchQuery) -> String {
        let scopes = query.scopes.count > scopeLimit ? Set(query.scopes.map(\.owner)) : query.scopes
        var seen: Set<ArraySlice<UInt8>> = []
        let all = query.phrases.flatMap { terms(of: Array($0.utf8)).split(separator: space) }
            .filter { seen.insert($0).inserted }
        let chosen = stride(from: 0, to: all.count, by: all.count / queryLimit + 1).map {
            " AND \"\(String(decoding: all[$0], as: UTF8.self))\""
        }
        return "(\(scopes.sorted().map(mark).joined(separator: " OR ")))" + chosen.joined()
    }

    /// The term that stands for a scope. It is longer than any term of a text, so the two cannot be confused.
    private static func mark(of scope: Scope) -> String {
        "scope" + scope.bytes.map { String(Int($0) + 0x100, radix: 16).dropFirst() }.joined()
    }

    private static func terms(of text: [UInt8]) -> [UInt8] {
        var terms: [UInt8] = []
        terms.reserveCapacity(4 * text.count)
        func add(from start: Int, to end: Int) {
            var index = start
            while index < end {
                let byte = text[index]
                // The tokenizer would split at punctuation, so a letter stands in for it.
                let isKept = byte >= 0x80 || (byte >= 0x61 && byte <= 0x7A) || (byte >= 0x30 && byte <= 0x39)
                terms.append(isKept ? byte : 0x61 + byte % 26)
                index += 1
            }
            terms.append(space)
        }
        // Where the two characters before this one start, if they are in the same word.
        var beforePrevious: Int?
        var previous: Int?
        var start = 0
        while start < text.count {
            var end = start + 1
            while end < text.count, text[end] & 0xC0 == 0x80 { end += 1 }
            if text[start] == space {
                beforePrevious = nil
                previous = nil
            } else {
                if end - start > 1 { add(from: start, to: end) }
                if let beforePrevious { add(from: beforePrevious, to: end) }
                beforePrevious = previous
                previous = start
            }
            start = end
        }
        return terms
    }
}
