import TocsinModel
import TocsinReplication

/// How a kind's values become bytes and back.
struct ValueCoding<Value>: Sendable {
    let encode: @Sendable (Value) -> [UInt8]
    let decode: @Sendable ([UInt8]) throws -> Value

    /// An empty record stands for nil. That is how a register is cleared.
    static func orEmpty<Wrapped>(_ coding: ValueCoding<Wrapped>) -> Self where Value == Wrapped? {
        Self(encode: { $0.map(coding.encode) ?? [] }, decode: { $0.isEmpty ? nil : try coding.decode($0) })
    }
}

extension ValueCoding where Value: WireCodable & Sendable {
    static var wire: Self { Self(encode: { $0.wireBytes }, decode: { try Value(wireBytes: $0) }) }

    /// For values that are written often, and are too large for a writer's usual room.
    static func wire(capacity: Int) -> Self {
        Self(
            encode: { value in
                var writer = ByteWriter(capacity: capacity)
                value.write(to: &writer)
                return writer.bytes
            }, decode: wire.decode)
    }
}

extension ValueCoding where Value: Codable & Sendable {
    static var json: Self { Self(encode: { JSON.encode($0) }, decode: { try JSON.decode(Value.self, from: $0) }) }
}

extension ValueCoding<Void> {
    /// The record says all by existing.
    static let nothing = Self(encode: { _ in [] }, decode: { _ in })
}

extension ValueCoding<[UInt8]> {
    static let bytes = Self(encode: { $0 }, decode: { $0 })
}

extension ValueCoding<String> {
    static let text = Self(encode: { Array($0.utf8) }, decode: { String(decoding: $0, as: UTF8.self) })
}

extension ValueCoding<Bool> {
    static let flag = Self(encode: { [$0 ? 1 : 0] }, decode: { $0 == [1] })
}

extension ValueCoding<UInt64> {
    static let word = Self(
        encode: { word in
            var writer = ByteWriter()
            writer.write(word: word)
            return writer.bytes
        },
        decode: { bytes in
            var reader = ByteReader(bytes)
            return try reader.word()
        })
}
