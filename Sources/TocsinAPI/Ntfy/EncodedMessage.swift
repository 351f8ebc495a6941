import TocsinModel

/// The fields of a stored message, each still as JSON, so that a stream can copy them rather than decode them.
struct EncodedMessage {
    typealias Value = ArraySlice<UInt8>

    private(set) var id = ""
    private(set) var createdAt = Timestamp(milliseconds: 0)
    private(set) var expiresAt: Timestamp?
    private(set) var priority = 3
    private(set) var isPaging = false
    private(set) var isResolved = false
    private(set) var isMarkdown = false
    /// Nil when they are empty.
    private(set) var title, body, tags: Value?
    private(set) var url, key, icon, attachment, actions: Value?

    /// Takes what `Message.json` wrote, which has no white space. Nil for a record that holds no message.
    init?(_ json: [UInt8]) {
        for member in Self.items(of: json[...]) {
            let name = member.dropFirst().prefix { $0 != UInt8(ascii: "\"") }
            let value = member.dropFirst(name.count + 3)
            var plainText: String { String(decoding: value.dropFirst().dropLast(), as: UTF8.self) }
            switch String(decoding: name, as: UTF8.self) {
            case "id": id = plainText
            case "title": title = value.count > 2 ? value : nil
            case "body": body = value.count > 2 ? value : nil
            case "createdAt": createdAt = Timestamp(parsing: plainText) ?? createdAt
            case "expiresAt": expiresAt = Timestamp(parsing: plainText)
            case "priority": priority = Int(String(decoding: value, as: UTF8.self)) ?? priority
            case "tags": tags = value.count > 2 ? value : nil
            case "url": url = value
            case "key": key = value
            case "state": isResolved = plainText == IncidentState.resolved.rawValue
            case "repeatSeconds": isPaging = true
            case "icon": icon = value
            case "markdown": isMarkdown = value.first == UInt8(ascii: "t")
            case "attachment": attachment = value
            case "actions": actions = value
            default: break
            }
        }
        guard !id.isEmpty else { return nil }
    }

    /// ntfy's apps need a text, so a title that stands alone is that.
    var ntfyText: Value { body ?? title ?? Array("\"\"".utf8)[...] }
    var ntfyTitle: Value? { body == nil ? nil : title }

    /// The elements of an array, or the members of an object.
    static func items(of json: Value) -> [Value] {
        let content = json.dropFirst().dropLast()
        var items: [Value] = []
        items.reserveCapacity(16)
        var (start, index, depth, isInString) = (content.startIndex, content.startIndex, 0, false)
        while index < content.endIndex {
            switch (content[index], isInString) {
            case (UInt8(ascii: "\""), _): isInString.toggle()
            case (UInt8(ascii: "\\"), true): index += 1
            case (UInt8(ascii: "{"), false), (UInt8(ascii: "["), false): depth += 1
            case (UInt8(ascii: "}"), false), (UInt8(ascii: "]"), false): depth -= 1
            case (UInt8(ascii: ","), false) where depth == 0:
                items.append(content[start..<index])
                start = index + 1
            default: break
            }
            index += 1
        }
        return content.isEmpty ? [] : items + CollectionOfOne(content[start...])
    }
}
