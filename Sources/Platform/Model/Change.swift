/// One version of something that a client keeps in sync.
///
/// For each `kind` and `id` keep the greatest `version`, deletions included. Repeats and any order are then harmless.
public struct Change: Equatable, Sendable {
    public enum Kind: Hashable, Sendable {
        case topic, message, read, ack
        /// From a newer server, or `incident`. Skip what you do not know.
        case unknown(String)
    }

    public enum Payload: Equatable, Sendable {
        case topic(Topic)
        case message(Message)
        case read(ReadMark)
        case ack(Acknowledgement)
    }

    public var kind: Kind
    public var id: String
    /// Compared bytewise.
    public var version: String
    public var deleted: Bool
    /// Nil for a deletion, and for an unknown kind.
    public var data: Payload?
    /// The data of a change whose kind is `incident`.
    public var incident: Incident?

    public init(kind: Kind, id: String, version: String, deleted: Bool = false, data: Payload? = nil) {
        self.kind = kind
        self.id = id
        self.version = version
        self.deleted = deleted
        self.data = data
    }
}

extension Change.Kind: RawRepresentable, Codable {
    /// It is no case of its own, so that switches over the kinds stay exhaustive.
    public static let incident = unknown("incident")
    public init(rawValue: String) {
        self = [.topic, .message, .read, .ack].first { $0.rawValue == rawValue } ?? .unknown(rawValue)
    }

    public var rawValue: String {
        switch self {
        case .topic: "topic"
        case .message: "message"
        case .read: "read"
        case .ack: "ack"
        case .unknown(let name): name
        }
    }
}

extension Change: Codable {
    private enum CodingKeys: String, CodingKey {
        case kind, id, version, deleted, data
    }

    public init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: CodingKeys.self)
        kind = try container.decode(Kind.self, forKey: .kind)
        id = try container.decode(String.self, forKey: .id)
        version = try container.decode(String.self, forKey: .version)
        deleted = try container.decodeIfPresent(Bool.self, forKey: .deleted) ?? false
        data =
            switch kind {
            case .topic: try container.decodeIfPresent(Topic.self, forKey: .data).map(Payload.topic)
            case .message: try container.decodeIfPresent(Message.self, forKey: .data).map(Payload.message)
            case .read: try container.decodeIfPresent(ReadMark.self, forKey: .data).map(Payload.read)
            case .ack: try container.decodeIfPresent(Acknowledgement.self, forKey: .data).map(Payload.ack)
            case .unknown: nil
            }
        if kind == .incident { incident = try container.decodeIfPresent(Incident.self, forKey: .data) }
    }

    public func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(kind, forKey: .kind)
        try container.encode(id, forKey: .id)
        try container.encode(version, forKey: .version)
        if deleted { try container.encode(true, forKey: .deleted) }
        switch data {
        case .topic(let topic): try container.encode(topic, forKey: .data)
        case .message(let message): try container.encode(message, forKey: .data)
        case .read(let mark): try container.encode(mark, forKey: .data)
        case .ack(let acknowledgement): try container.encode(acknowledgement, forKey: .data)
        case nil: try container.encodeIfPresent(incident, forKey: .data)
        }
    }
}
