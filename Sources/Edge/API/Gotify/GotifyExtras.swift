/// Those of a Gotify message's `extras` that mean something here. The reply repeats them.
struct GotifyExtras: Codable {
    struct Display: Codable {
        @Lenient var contentType: String?
    }

    struct Notification: Codable {
        struct Click: Codable {
            @Lenient var url: String?
        }

        @Lenient var click: Click?
        @Lenient var bigImageUrl: String?
    }

    private enum CodingKeys: String, CodingKey {
        case display = "client::display"
        case notification = "client::notification"
    }

    @Lenient var display: Display?
    @Lenient var notification: Notification?
}

extension Lenient: Encodable where Value: Encodable {
    func encode(to encoder: any Encoder) throws { try wrappedValue.encode(to: encoder) }
}

extension KeyedEncodingContainer {
    /// Leaves an absent value out, where the general method would write a null.
    fileprivate mutating func encode<Value: Codable>(_ field: Lenient<Value>, forKey key: Key) throws {
        try encodeIfPresent(field.wrappedValue, forKey: key)
    }
}
