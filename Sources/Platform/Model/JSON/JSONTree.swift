/// Collects what an `Encodable` value says of itself, since an object's keys can be sorted only when all are known.
///
/// It has no coding path, because no value is ever refused.
final class JSONTree: Encoder {
    private enum Content {
        case object, array, null
        case bool(Bool)
        case string(String)
        case number(String)
    }

    /// A value that encodes nothing is an empty object.
    private var content = Content.object
    private var fields: [String: JSONTree] = [:]
    fileprivate private(set) var elements: [JSONTree] = []

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
        content = .object
        return KeyedEncodingContainer(ObjectContainer<Key>(tree: self))
    }

    func unkeyedContainer() -> any UnkeyedEncodingContainer {
        content = .array
        return ArrayContainer(tree: self)
    }

    func singleValueContainer() -> any SingleValueEncodingContainer { self }

    func write(to writer: inout JSONWriter) {
        switch content {
        case .null: writer.null()
        case .bool(let flag): writer.bool(flag)
        case .string(let text): writer.string(text)
        case .number(let digits): writer.number(digits)
        case .array:
            writer.beginArray()
            for element in elements { element.write(to: &writer) }
            writer.endArray()
        case .object:
            writer.beginObject()
            for (name, field) in fields.sorted(by: { $0.key.utf8.lexicographicallyPrecedes($1.key.utf8) }) {
                writer.key(name)
                field.write(to: &writer)
            }
            writer.endObject()
        }
    }

    /// Takes the place of any earlier field of that name.
    fileprivate func newField(_ name: String) -> JSONTree {
        let field = JSONTree()
        fields[name] = field
        return field
    }

    fileprivate func existingOrNewField(_ name: String) -> JSONTree { fields[name] ?? newField(name) }

    fileprivate func newElement() -> JSONTree {
        let element = JSONTree()
        elements.append(element)
        return element
    }

    private func setReal(_ number: some BinaryFloatingPoint & CustomStringConvertible) {
        guard number.isFinite else {
            content = .string(number.isNaN ? "NaN" : number < 0 ? "-Infinity" : "Infinity")
            return
        }
        let digits = number.description
        content = .number(digits.hasSuffix(".0") ? String(digits.dropLast(2)) : digits)
    }
}

extension JSONTree: SingleValueEncodingContainer {
    func encodeNil() { content = .null }
    func encode(_ value: Bool) { content = .bool(value) }
    func encode(_ value: String) { content = .string(value) }
    func encode(_ value: Double) { setReal(value) }
    func encode(_ value: Float) { setReal(value) }
    func encode(_ value: Int) { content = .number(String(value)) }
    func encode(_ value: Int8) { content = .number(String(value)) }
    func encode(_ value: Int16) { content = .number(String(value)) }
    func encode(_ value: Int32) { content = .number(String(value)) }
    func encode(_ value: Int64) { content = .number(String(value)) }
    func encode(_ value: Int128) { content = .number(String(value)) }
    func encode(_ value: UInt) { content = .number(String(value)) }
    func encode(_ value: UInt8) { content = .number(String(value)) }
    func encode(_ value: UInt16) { content = .number(String(value)) }
    func encode(_ value: UInt32) { content = .number(String(value)) }
    func encode(_ value: UInt64) { content = .number(String(value)) }
    func encode(_ value: UInt128) { content = .number(String(value)) }
    func encode<Value: Encodable>(_ value: Value) throws { try value.encode(to: self) }
}

private struct ObjectContainer<Key: CodingKey>: KeyedEncodingContainerProtocol {
    let tree: JSONTree

    var codingPath: [any CodingKey] { [] }

    func encodeNil(forKey key: Key) { tree.newField(key.stringValue).encodeNil() }

    func encode<Value: Encodable>(_ value: Value, forKey key: Key) throws {
        try value.encode(to: tree.newField(key.stringValue))
    }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<
        Nested
    > {
        tree.existingOrNewField(key.stringValue).container(keyedBy: type)
    }

    func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
        tree.existingOrNewField(key.stringValue).unkeyedContainer()
    }

    func superEncoder() -> any Encoder { tree.newField("super") }
    func superEncoder(forKey key: Key) -> any Encoder { tree.newField(key.stringValue) }
}

private struct ArrayContainer: UnkeyedEncodingContainer {
    let tree: JSONTree

    var codingPath: [any CodingKey] { [] }
    var count: Int { tree.elements.count }

    func encodeNil() { tree.newElement().encodeNil() }
    func encode<Value: Encodable>(_ value: Value) throws { try value.encode(to: tree.newElement()) }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type) -> KeyedEncodingContainer<Nested> {
        tree.newElement().container(keyedBy: type)
    }

    func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { tree.newElement().unkeyedContainer() }
    func superEncoder() -> any Encoder { tree.newElement() }
}
