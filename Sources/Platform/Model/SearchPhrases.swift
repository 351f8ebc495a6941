/// What a typed query asks for, on a node and in a client's own copy.
package enum SearchPhrases {
    /// Further words of a query are ignored.
    static let phraseLimit = 64

    /// The words, and whatever stands between two quotes. A star at either end of a word is dropped, since any part of
    /// a word matches. Everything else stands for itself, as do quotes and stars that have nothing to apply to.
    ///
    /// - Parameter query: Folded as the searched text is, with plain spaces between its words.
    package static func phrases(in query: String) -> [String] {
        let (quote, star, space) = (UInt8(ascii: "\""), UInt8(ascii: "*"), UInt8(ascii: " "))
        var rest = Array(query.utf8)[...]
        var phrases: [String] = []
        while phrases.count < phraseLimit {
            rest = rest.drop { $0 == space }
            guard !rest.isEmpty else { break }
            var phrase = rest.prefix { $0 != space }
            if rest.first == quote, let end = rest.dropFirst().firstIndex(of: quote), end > rest.startIndex + 1 {
                phrase = rest[rest.startIndex + 1..<end]
                rest = rest[(end + 1)...]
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
