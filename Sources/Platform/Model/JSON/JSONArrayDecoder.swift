/// Lets a `Decodable` type read an array's elements. It moves on only when an element was read without an error.
struct JSONArrayDecoder: UnkeyedDecodingContainer {
    private let array: JSONValue
    private let keys: JSONValue.KeyMatching
    private var unread: JSONValue.Items
    private(set) var currentIndex = 0

    init(_ array: JSONValue, keys: JSONValue.KeyMatching) {
        self.array = array
        self.keys = keys
        unread = array.elements
    }

    var codingPath: [any CodingKey] { array.path }
    var count: Int? { array.elements.count { _ in true } }
    var isAtEnd: Bool { unread.isAtEnd }

    mutating func decodeNil() throws -> Bool {
        guard try current().decodeNil() else { return false }
        return try read { _ in true }
    }

    mutating func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
        try read { try Value(from: $0) }
    }

    mutating func nestedContainer<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        try read { try $0.container(keyedBy: type) }
    }

    mutating func nestedUnkeyedContainer() throws -> any UnkeyedDecodingContainer {
        try read { try $0.unkeyedContainer() }
    }

    mutating func superDecoder() throws -> any Decoder { try read { $0 } }

    private func current() throws -> JSONValueDecoder {
        var rest = unread
        guard let value = rest.next() else {
            throw JSONFieldError(value: array, cause: .missing(JSONPathStep.element(currentIndex)))
        }
        return JSONValueDecoder(value: value, keys: keys)
    }

    private mutating func read<Value>(_ decode: (JSONValueDecoder) throws -> Value) throws -> Value {
        let value = try decode(current())
        _ = unread.next()
        currentIndex += 1
        return value
    }
}
