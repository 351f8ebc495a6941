/// Any JSON value but an array or an object, as text. Templates and shell scripts often leave quotes out.
package struct JSONScalar: Decodable {
    /// Nil for null.
    package let text: String?

    package init(from decoder: any Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            text = nil
            return
        }
        func read(_ type: (some Decodable & CustomStringConvertible).Type) -> String? {
            (try? value.decode(type))?.description
        }
        text = read(String.self) ?? read(Int64.self) ?? read(UInt64.self) ?? read(Double.self) ?? read(Bool.self)
        if text == nil { throw DecodingError(at: decoder.codingPath, expected: "a string") }
    }
}
