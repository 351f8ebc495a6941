import TocsinEventLoop
import TocsinModel

/// A check or a rule, which has a name within its topic.
protocol TopicItem: Codable {
    /// In the singular.
    static var noun: String { get }
    var name: String { get }
    var topicId: String { get }
}

extension Check: TopicItem {
    static let noun = "check"
}

extension Rule: TopicItem {
    static let noun = "rule"
}

extension TopicItem {
    var path: String { "/api/v1/topics/\(topicId.percentEncoded())/\(Self.noun)s/\(name.percentEncoded())" }
}

/// The checks or the rules of one topic, or of all the caller's.
@CoreActor
struct TopicItems<Item: TopicItem> {
    let client: NodeClient
    let topics: [Topic]
    let all: [Item]
    private let isOfOneTopic: Bool

    init(_ call: Invocation, in topic: String?) async throws {
        client = try NodeClient(call, as: .user())
        topics = try await client.topics(named: topic)
        isOfOneTopic = topic != nil
        let scope = topic.map { "/topics/" + $0.percentEncoded() } ?? ""
        all = try await client.items(at: "/api/v1\(scope)/\(Item.noun)s")
    }

    func named(_ name: String) throws -> Item {
        guard let item = try first(named: name) else {
            throw CommandError(
                "there is no \(Item.noun) \(String(reflecting: name)). \"tocsin \(Item.noun)s\" lists them.")
        }
        return item
    }

    /// Where one with this name is to be saved, and the one that is there now.
    func place(for name: String) throws -> (path: String, earlier: Item?) {
        if let item = try first(named: name) { return (item.path, item) }
        guard isOfOneTopic, let topic = topics.first else {
            throw CommandError.usage(
                "\(String(reflecting: name)) is a new \(Item.noun), so give its topic with --topic.")
        }
        return ("/api/v1/topics/\(topic.id.percentEncoded())/\(Item.noun)s/\(name.percentEncoded())", nil)
    }

    private func first(named name: String) throws -> Item? {
        let named = all.filter { $0.name.lowercased() == name.lowercased() }
        guard named.count > 1 else { return named.first }
        let places = named.map { "\(topics.name(of: $0.topicId).printable) (\($0.topicId))" }.joined(separator: ", ")
        throw CommandError.usage("several topics have a \(Item.noun) of that name. Give one with --topic: \(places).")
    }
}

/// Lines with a label and a value, for those that have a value.
func labelledLines(_ fields: KeyValuePairs<String, String?>) -> [String] {
    let width = fields.map(\.key.count).max() ?? 0
    return fields.compactMap { label, value in value.map { label.padded(to: width + 2) + $0 } }
}
