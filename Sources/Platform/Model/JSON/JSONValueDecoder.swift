/// Lets a `Decodable` type read one value of a document. It is small enough to be passed around without allocating.
struct JSONValueDecoder: Decoder {
    let value: JSONValue
    let keys: JSONValue.KeyMatching

    var codingPath: [any CodingKey] { value.path }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func container<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        guard value.isObject else { throw mismatch("an object") }
        return KeyedDecodingContainer(JSONObjectDecoder<Key>(value, keys: keys))
    }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer {
        guard value.isArray else { throw mismatch("an array") }
        return JSONArrayDecoder(value, keys: keys)
    }

    func singleValueContainer() -> any SingleValueDecodingContainer { self }

    private func mismatch(_ expected: String) -> JSONFieldError {
        JSONFieldError(value: value, cause: .mustBe(expected))
    }

    private func integer<Integer: FixedWidthInteger>() throws -> Integer {
        guard value.isNumber else { throw mismatch("a whole number") }
        guard let number = value.integer(Integer.self) else {
            let range = Integer.isSigned ? "that fits in \(Integer.bitWidth) bits" : "from 0 to \(Integer.max)"
            throw mismatch("a whole number \(range)")
        }
        return number
    }

    private func real<Real: BinaryFloatingPoint & LosslessStringConvertible>() throws -> Real {
        guard value.isNumber else { throw mismatch("a number") }
        guard let number = value.real(Real.self) else { throw JSONFieldError(value: value, cause: .outOfRange) }
        return number
    }
}

extension JSONValueDecoder: SingleValueDecodingContainer {
    func decodeNil() -> Bool { value.isNull }

    func decode(_ type: Bool.Type) throws -> Bool {
        guard let flag = value.bool else { throw mismatch("true or false") }
        return flag
    }

    func decode(_ type: String.Type) throws -> String {
        guard let text = value.string else { throw mismatch("a string") }
        return text
    }

    func decode(_ type: Double.Type) throws -> Double { try real() }
    func decode(_ type: Float.Type) throws -> Float { try real() }
    func decode(_ type: Int.Type) throws -> Int { try integer() }
    func decode(_ type: Int8.Type) throws -> Int8 { try integer() }
    func decode(_ type: Int16.Type) throws -> Int16 { try integer() }
    func decode(_ type: Int32.Type) throws -> Int32 { try integer() }
    func decode(_ type: Int64.Type) throws -> Int64 { try integer() }
    func decode(_ type: Int128.Type) throws -> Int128 { try integer() }
    func decode(_ type: UInt.Type) throws -> UInt { try integer() }
    func decode(_ type: UInt8.Type) throws -> UInt8 { try integer() }
    func decode(_ type: UInt16.Type) throws -> UInt16 { try integer() }
    func decode(_ type: UInt32.Type) throws -> UInt32 { try integer() }
    func decode(_ type: UInt64.Type) throws -> UInt64 { try integer() }
    func decode(_ type: UInt128.Type) throws -> UInt128 { try integer() }
    func decode<Value: Decodable>(_ type: Value.Type) throws -> Value { try Value(from: self) }
}

extension Decoder {
    /// The value that is being decoded, for a type that reads it faster by hand. Nil for a decoder that is not ours.
    package var jsonValue: JSONValue? { (self as? JSONValueDecoder)?.value }

    /// The same decoder, with keys that match in any letter case from here down. One that is not ours stays as it is.
    package var ignoringKeyCase: any Decoder {
        guard let jsonValue else { return self }
        return JSONValueDecoder(value: jsonValue, keys: .anyCase)
    }
}
