/// Converts between values and the bytes of a request, a reply or a record.
package enum JSON {
    /// One line, with the keys sorted by their bytes. Equal values give equal bytes, in every release, because the ids
    /// of messages are hashed from them.
    ///
    /// - Precondition: The value's `encode(to:)` throws nothing of its own.
    package static func encode(_ value: some Encodable) -> [UInt8] {
        var writer = JSONWriter(capacity: 128, escaping: .canonical)
        writer.encode(value)
        return writer.bytes
    }

    /// Reads UTF-8, and is safe for any input. `JSONValue` says what is accepted.
    ///
    /// - Throws: A 400 with the code `invalid_json` or `invalid_field`. Its detail never repeats a value.
    package static func decode<T: Decodable>(_ type: T.Type, from bytes: [UInt8]) throws(Problem) -> T {
        try parse(bytes).decode(type)
    }

    /// Checks the whole document and returns its outermost value, without decoding anything.
    ///
    /// - Throws: A 400 with the code `invalid_json`, which says where the syntax went wrong.
    package static func parse(_ bytes: [UInt8]) throws(Problem) -> JSONValue {
        JSONValue(index: try JSONIndex(bytes), position: 0)
    }
}
