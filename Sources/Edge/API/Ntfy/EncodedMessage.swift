import TocsinMessaging
import TocsinModel

/// The fields of a stored message, each still as JSON, so that a stream can copy them rather than decode them.
struct EncodedMessage {
    typealias Value = ArraySlice<UInt8>

    private struct Ranges {
        var title, body, tags, url, key, icon, attachment, actions: Range<Int>?
    }

    private(set) var id = ""
    private(set) var createdAt = Timestamp(milliseconds: 0)
    private(set) var expiresAt: Timestamp?
    private(set) var priority = 3
    private(set) var isPaging = false
    private(set) var isResolved = false
    private(set) var isMarkdown = false

    private let json: [UInt8]
    private var ranges = Ranges()

    /// Takes what `Message.json` wrote, which has no white space. Nil for a record that holds no message.
    init?(_ json: [UInt8]) { self.init(json, readsTimes: true) }

    init?(_ publication: Publication) {
        self.init(publication.json, readsTimes: false)
        (createdAt, expiresAt) = (publication.createdAt, publication.expiresAt)
    }

    private init?(_ json: [UInt8], readsTimes: Bool) {
        self.json = json
        let bytes = json.span
        var start = 1
        while start < bytes.count {
            let end = Self.endOfItem(in: bytes, from: start)
            var colon = start
            while colon < end, bytes[colon] != UInt8(ascii: ":") { colon += 1 }
            defer { start = end + 1 }
            guard colon + 1 < end, colon - start >= 4 else { continue }
            let value = (colon + 1)..<end
            let filled = value.count > 2 ? value : nil
            // A name's first letter and its length tell it from all the others.
            switch (Unicode.Scalar(bytes[start + 1]), colon - start - 2) {
            case ("i", "id".utf8.count): id = Self.plainText(json[value])
            case ("t", "title".utf8.count): ranges.title = filled
            case ("b", "body".utf8.count): ranges.body = filled
            case ("c", "createdAt".utf8.count) where readsTimes:
                createdAt = Timestamp(parsing: Self.plainText(json[value])) ?? createdAt
            case ("e", "expiresAt".utf8.count) where readsTimes:
                expiresAt = Timestamp(parsing: Self.plainText(json[value]))
            case ("p", "priority".utf8.count): priority = Int(bytes[colon + 1] & 0xF)
            case ("t", "tags".utf8.count) where bytes[colon + 1] == UInt8(ascii: "["): ranges.tags = filled
            case ("u", "url".utf8.count): ranges.url = value
            case ("k", "key".utf8.count): ranges.key = value
            case ("s", "state".utf8.count): isResolved = Self.plainText(json[value]) == IncidentState.resolved.rawValue
            case ("r", "repeatSeconds".utf8.count): isPaging = true
            case ("i", "icon".utf8.count): ranges.icon = value
            case ("m", "markdown".utf8.count): isMarkdown = bytes[colon + 1] == UInt8(ascii: "t")
            case ("a", "attachment".utf8.count): ranges.attachment = value
            case ("a", "actions".utf8.count): ranges.actions = value
            default: break
            }
        }
        guard !id.isEmpty else { return nil }
    }

    /// These three are nil when they are empty.
    var title: Value? { ranges.title.map { json[$0] } }
    var body: Value? { ranges.body.map { json[$0] } }
    var tags: Value? { ranges.tags.map { json[$0] } }

    var url: Value? { ranges.url.map { json[$0] } }
    var key: Value? { ranges.key.map { json[$0] } }
    var icon: Value? { ranges.icon.map { json[$0] } }
    var attachment: Value? { ranges.attachment.map { json[$0] } }
    var actions: Value? { ranges.actions.map { json[$0] } }

    /// ntfy's apps need a text, so a title that stands alone is that.
    var ntfyText: Value { body ?? title ?? Array("\"\"".utf8)[...] }
    var ntfyTitle: Value? { ranges.body == nil ? nil : title }

    /// The elements of an array.
    static func items(of json: Value) -> [Value] {
        var (items, start) = ([Value](), 1)
        while start < json.count - 1 {
            let end = endOfItem(in: json.span, from: start)
            items.append(json.dropFirst(start).prefix(end - start))
            start = end + 1
        }
        return items
    }

    private static func plainText(_ value: Value) -> String {
        String(decoding: value.dropFirst().dropLast(), as: UTF8.self)
    }

    /// The comma or the closing bracket that follows an element or a member.
    private static func endOfItem(in bytes: Span<UInt8>, from start: Int) -> Int {
        var (index, depth) = (start, 0)
        while index < bytes.count {
            switch Unicode.Scalar(bytes[index]) {
            case "\"":
                index += 1
                while index < bytes.count, bytes[index] != UInt8(ascii: "\"") {
                    if bytes[index] == UInt8(ascii: "\\") { index += 1 }
                    index += 1
                }
            case "{", "[": depth += 1
            case "}", "]":
                guard depth > 0 else { return index }
                depth -= 1
            case "," where depth == 0: return index
            default: break
            }
            index += 1
        }
        return bytes.count
    }
}
