import TocsinReplication

extension ByteReader {
    /// Reads an enumeration's case by its name. One from a later version is an error, and is never taken for another.
    mutating func namedCase<Value: RawRepresentable<String>>() throws(WireError) -> Value {
        guard let value = Value(rawValue: try text()) else { throw WireError("an unknown \(Value.self)") }
        return value
    }

    mutating func textUnlessEmpty() throws(WireError) -> String? {
        let text = try text()
        return text.isEmpty ? nil : text
    }
}
