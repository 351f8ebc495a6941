/// A block of Slack's layout, or an element inside one. Only its words and links are kept.
struct SlackBlock: Decodable {
    private enum CodingKeys: CodingKey {
        case type, text, url, fields, elements, accessory
    }

    let isHeader: Bool
    /// Empty for a block without words, such as a divider or a button.
    let text: String
    let links: [String]

    init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: CodingKeys.self)
        func children(_ keys: CodingKeys...) -> [SlackBlock] {
            keys.flatMap { container.decode(LenientList<SlackBlock>.self, forKey: $0).wrappedValue }
        }
        let type = container.decode(LenientText.self, forKey: .type).wrappedValue
        let url = container.decode(LenientText.self, forKey: .url).wrappedValue
        // The text of a block is an object, and that of an element is a string.
        let own = container.decode(Lenient<String>.self, forKey: .text).wrappedValue ?? (type == "link" ? url : nil)
        let inner = children(.text, .fields, .elements)
        let separator = type == "rich_text_section" ? "" : type == "context" ? " " : "\n"
        isHeader = type == "header"
        text =
            type == "button"
            ? "" : ([own ?? ""] + inner.map(\.text)).filter { !$0.isEmpty }.joined(separator: separator)
        links = [url].compactMap(\.self) + (inner + children(.accessory)).flatMap(\.links)
    }
}
