import TocsinModel
import TocsinPaging

/// The fields of a stored message, most still as JSON, so that a stream can copy them rather than decode them.
struct EncodedMessage {
    typealias Value = ArraySlice<UInt8>

    let id: String
    let createdAt: Timestamp
    let expiresAt: Timestamp?
    /// These two are nil when they are empty.
    private let title: Value?
    private let body: Value?
    private let fields: JSONValue

    /// Takes what `Message.json` wrote. Nil for a record that holds no message.
    init?(_ json: [UInt8]) {
        guard let fields = try? JSON.parse(json), let id = fields["id"]?.string,
            let createdAt = fields["createdAt"]?.string.flatMap(Timestamp.init(parsing:))
        else { return nil }

        self.id = id
        self.createdAt = createdAt
        expiresAt = fields["expiresAt"]?.string.flatMap(Timestamp.init(parsing:))
        self.fields = fields
        title = fields["title"]?.unlessEmpty?.raw
        body = fields["body"]?.unlessEmpty?.raw
    }

    var priority: Int { fields["priority"]?.integer(Int.self) ?? 3 }
    var isPaging: Bool { fields["repeatSeconds"] != nil }

    var isMarkdown: Bool { fields["markdown"]?.bool == true }

    /// Nil when there are none.
    var tags: JSONValue? { fields["tags"]?.unlessEmpty }
    var actions: JSONValue? { fields["actions"] }
    var url: Value? { fields["url"]?.raw }
    var key: Value? { fields["key"]?.raw }
    var icon: Value? { fields["icon"]?.raw }
    var attachment: Value? { fields["attachment"]?.raw }

    /// ntfy's apps need a text, so a title that stands alone is that.
    var ntfyText: Value { body ?? title ?? Array("\"\"".utf8)[...] }
    var ntfyTitle: Value? { body == nil ? nil : title }
}

extension JSONValue {
    fileprivate var unlessEmpty: JSONValue? { isEmpty ? nil : self }
}
