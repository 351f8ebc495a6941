/// One entry in a topic's log. It never changes once it is published.
public struct Message: Codable, Equatable, Sendable {
    public var id: String
    public var topicId: String
    /// The sender's own classification.
    public var type: Int64
    public var title: String
    public var body: String
    public var createdAt: Timestamp
    /// Nil, and null on the wire, when the message is kept for ever.
    public var expiresAt: Timestamp?
    /// From 1 to 5; see `Priority`.
    public var priority: Int
    public var tags: [String]
    public var url: String?
    /// Ties the messages of one incident together.
    public var key: String?
    public var state: IncidentState?
    public var repeatSeconds: Int?
    /// The incident that it belongs to, if it fires or pages, or has the key of one that is open.
    public var incidentId: String?
    /// The URL of an image.
    public var icon: String?
    /// Whether the body is Markdown. Nil is false.
    public var markdown: Bool?
    public var attachment: MessageAttachment?
    public var actions: [MessageAction]?
    /// Nil for a message that Tocsin has made itself, such as a check's alarm.
    public var sender: MessageSender?

    public init(
        id: String, topicId: String, type: Int64 = 0, title: String = "", body: String = "", createdAt: Timestamp,
        expiresAt: Timestamp? = nil, priority: Int = 3, tags: [String] = [], url: String? = nil, key: String? = nil,
        state: IncidentState? = nil, repeatSeconds: Int? = nil
    ) {
        self.id = id
        self.topicId = topicId
        self.type = type
        self.title = title
        self.body = body
        self.createdAt = createdAt
        self.expiresAt = expiresAt
        self.priority = priority
        self.tags = tags
        self.url = url
        self.key = key
        self.state = state
        self.repeatSeconds = repeatSeconds
    }

    public func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(id, forKey: .id)
        try container.encode(topicId, forKey: .topicId)
        try container.encode(type, forKey: .type)
        try container.encode(title, forKey: .title)
        try container.encode(body, forKey: .body)
        try container.encode(createdAt, forKey: .createdAt)
        try container.encode(expiresAt, forKey: .expiresAt)
        try container.encode(priority, forKey: .priority)
        try container.encode(tags, forKey: .tags)
        try container.encodeIfPresent(url, forKey: .url)
        try container.encodeIfPresent(key, forKey: .key)
        try container.encodeIfPresent(state, forKey: .state)
        try container.encodeIfPresent(repeatSeconds, forKey: .repeatSeconds)
        try container.encodeIfPresent(incidentId, forKey: .incidentId)
        try container.encodeIfPresent(icon, forKey: .icon)
        try container.encodeIfPresent(markdown, forKey: .markdown)
        try container.encodeIfPresent(attachment, forKey: .attachment)
        try container.encodeIfPresent(actions, forKey: .actions)
        try container.encodeIfPresent(sender, forKey: .sender)
    }

    /// The same object that `encode(to:)` yields, at a fraction of the cost. It is always a single line.
    public var json: [UInt8] {
        let extraByteCount = (url?.utf8.count ?? 0) + (key == nil ? 0 : 256)
        var writer = JSONWriter(capacity: 320 + title.utf8.count + body.utf8.count + extraByteCount)
        writer.beginObject()
        writer.field("id", id)
        writer.field("topicId", topicId)
        writer.field("type", type)
        writer.field("title", title)
        writer.field("body", body)
        writer.field("createdAt", createdAt.description)
        writer.key("expiresAt")
        if let expiresAt { writer.string(expiresAt.description) } else { writer.null() }
        writer.field("priority", priority)
        writer.key("tags")
        writer.beginArray()
        for tag in tags { writer.string(tag) }
        writer.endArray()
        if let url { writer.field("url", url) }
        if let key { writer.field("key", key) }
        if let state { writer.field("state", state.rawValue) }
        if let repeatSeconds { writer.field("repeatSeconds", repeatSeconds) }
        if let incidentId { writer.field("incidentId", incidentId) }
        if let icon { writer.field("icon", icon) }
        if let markdown { writer.field("markdown", markdown) }
        if let attachment {
            writer.key("attachment")
            writer.raw(JSON.encode(attachment))
        }
        if let actions {
            writer.key("actions")
            writer.raw(JSON.encode(actions))
        }
        if let sender {
            writer.key("sender")
            writer.beginObject()
            writer.field("name", sender.name)
            if let token = sender.token { writer.field("token", token) }
            writer.endObject()
        }
        writer.endObject()
        return writer.bytes
    }
}

/// Where the incident that a message's `key` names stands.
public enum IncidentState: String, CaseIterable, Codable, Sendable {
    case firing, resolved

    public init(from decoder: any Decoder) throws {
        self = try Self.decodeCase(from: decoder)
    }
}
