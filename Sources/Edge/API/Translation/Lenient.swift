import TocsinModel
import TocsinUnicode

/// A field of another program's payload. One that is missing or of an unexpected type is empty, and never an error:
/// an odd alert is better than none.
protocol LenientField: Decodable {
    init()
}

extension KeyedDecodingContainer {
    /// Synthesized decoding prefers this to the general method, which throws for a missing key.
    func decode<Field: LenientField>(_ type: Field.Type, forKey key: Key) -> Field {
        (try? decodeIfPresent(type, forKey: key)) ?? Field()
    }
}

@propertyWrapper
struct Lenient<Value: Decodable>: LenientField {
    var wrappedValue: Value?

    init() {}
    init(from decoder: any Decoder) { wrappedValue = try? Value(from: decoder) }
}

/// A string, number or boolean as text without outer spaces. Nil if it is blank.
@propertyWrapper
struct LenientText: LenientField {
    var wrappedValue: String?

    init() {}

    init(from decoder: any Decoder) {
        wrappedValue = decoder.jsonValue?.scalarText?.unlessBlank
    }
}

/// The items that can be read, while `ItemAllowance` lasts. A lone item counts as a list of one.
@propertyWrapper
struct LenientList<Item: Decodable>: LenientField {
    var wrappedValue: [Item] = []

    init() {}

    init(from decoder: any Decoder) throws {
        guard var items = try? decoder.unkeyedContainer() else {
            if ItemAllowance.take() { wrappedValue = [try Item(from: decoder)] }
            return
        }
        while !items.isAtEnd, ItemAllowance.take() {
            if let item = try items.decode(Lenient<Item>.self).wrappedValue { wrappedValue.append(item) }
        }
    }
}

extension JSONValue {
    /// A field, as `LenientText` would read it.
    func text(of name: String, keys: KeyMatching = .anyCase) -> String? { self[name, keys]?.scalarText?.unlessBlank }
}

extension String {
    /// Without outer spaces, or nil if nothing else is left.
    var unlessBlank: String? {
        let text = withoutOuterSpaces
        return text.isEmpty ? nil : text
    }
}
