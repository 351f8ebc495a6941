/// One part of a list.
public struct Page<Item> {
    public var items: [Item]
    /// The value of `?page=` that gets the next part. Nil, and null on the wire, at the end.
    public var next: String?

    public init(items: [Item] = [], next: String? = nil) {
        self.items = items
        self.next = next
    }

    private enum CodingKeys: String, CodingKey {
        case items, next
    }
}

extension Page: Equatable where Item: Equatable {}
extension Page: Sendable where Item: Sendable {}
extension Page: Decodable where Item: Decodable {}

extension Page: Encodable where Item: Encodable {
    public func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(items, forKey: .items)
        try container.encode(next, forKey: .next)
    }
}
