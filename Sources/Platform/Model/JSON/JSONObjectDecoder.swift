/// Lets a `Decodable` type read an object's fields.
struct JSONObjectDecoder<Key: CodingKey>: KeyedDecodingContainerProtocol {
    /// Up to this many fields, a search is quicker than making a table.
    private static var searchLimit: Int { 32 }

    private let object: JSONValue
    private let keys: JSONValue.KeyMatching
    /// Keeps a large dictionary from taking quadratic time. Nil for a small object.
    private let table: [String: JSONValue]?

    init(_ object: JSONValue, keys: JSONValue.KeyMatching) {
        self.object = object
        self.keys = keys
        var beyondLimit = object.fields.dropFirst(Self.searchLimit).makeIterator()
        guard beyondLimit.next() != nil else {
            table = nil
            return
        }
        table = Dictionary(object.fields.lazy.map { ($0.key.string ?? "", $0.value) }) { first, _ in first }
    }

    var codingPath: [any CodingKey] { object.path }

    /// They are spelled as in the document, however keys are matched.
    var allKeys: [Key] {
        var seen: Set<String> = []
        return object.fields.compactMap { field in
            guard let name = field.key.string, seen.insert(name).inserted else { return nil }
            return Key(stringValue: name)
        }
    }

    func contains(_ key: Key) -> Bool { field(key) != nil }
    func decodeNil(forKey key: Key) throws -> Bool { try decoder(for: key).decodeNil() }

    func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value {
        try Value(from: decoder(for: key))
    }

    /// The standard library's version would search for the key three times.
    func decodeIfPresent<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value? {
        guard let value = field(key), !value.isNull else { return nil }
        return try Value(from: JSONValueDecoder(value: value, keys: keys))
    }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) throws
        -> KeyedDecodingContainer<Nested>
    {
        try decoder(for: key).container(keyedBy: type)
    }

    func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
        try decoder(for: key).unkeyedContainer()
    }

    func superDecoder() throws -> any Decoder { try decoder(for: JSONPathStep.name("super")) }
    func superDecoder(forKey key: Key) throws -> any Decoder { try decoder(for: key) }

    private func field(_ key: some CodingKey) -> JSONValue? {
        let name = key.stringValue
        guard let table else { return object[name, keys] }
        return table[name] ?? (keys == .anyCase ? object[name, keys] : nil)
    }

    private func decoder(for key: some CodingKey) throws -> JSONValueDecoder {
        guard let value = field(key) else { throw JSONFieldError(value: object, cause: .missing(key)) }
        return JSONValueDecoder(value: value, keys: keys)
    }
}
