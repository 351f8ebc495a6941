import TocsinAccounts

/// Turns Slack's text into plain text, and collects the links in it.
struct SlackMarkup {
    private(set) var links: [String] = []

    /// `<URL|label>` becomes `label (URL)`, or the label alone without `showingLinks`. `<!here>` becomes `@here`.
    /// Other angle brackets stay, since few senders escape them.
    mutating func plain(_ text: String, showingLinks: Bool = true) -> String {
        let pieces = text.utf8.split(separator: UInt8(ascii: "<"), omittingEmptySubsequences: false)
        var result = Self.unescaped(pieces[0])
        for piece in pieces.dropFirst() {
            if let end = piece.firstIndex(of: UInt8(ascii: ">")),
                let reference = reference(piece[..<end], showingLinks: showingLinks)
            {
                result += reference + Self.unescaped(piece[end...].dropFirst())
            } else {
                result += "<" + Self.unescaped(piece)
            }
        }
        return result
    }

    private mutating func reference(_ inside: Substring.UTF8View, showingLinks: Bool) -> String? {
        let head = inside.prefix { $0 != UInt8(ascii: "|") }
        let target = Self.unescaped(head)
        let label = Self.unescaped(inside[head.endIndex...].dropFirst()).unlessBlank
        if ["http://", "https://", "mailto:"].contains(where: target.hasPrefix) {
            links.append(target)
            guard let label, label != target else { return target }
            return showingLinks ? "\(label) (\(target))" : label
        }
        if ["!here", "!channel", "!everyone"].contains(target) { return "@" + target.dropFirst() }
        if target.hasPrefix("!") { return label }
        guard let sigil = target.first, sigil == "@" || sigil == "#" else { return nil }
        return label.map { "\(sigil)\($0)" } ?? target
    }

    private static func unescaped(_ text: Substring.UTF8View) -> String {
        let pieces = text.split(separator: UInt8(ascii: "&"), omittingEmptySubsequences: false)
        var bytes = Array(pieces[0])
        for piece in pieces.dropFirst() {
            let (name, character) = entities.first { piece.starts(with: $0.0.utf8) } ?? ("", "&")
            bytes.append(UInt8(ascii: character))
            bytes += piece.dropFirst(name.utf8.count)
        }
        return String(decoding: bytes, as: UTF8.self)
    }

    private static let entities: [(String, Unicode.Scalar)] = [("amp;", "&"), ("lt;", "<"), ("gt;", ">")]
}
