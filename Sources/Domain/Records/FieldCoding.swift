import TocsinModel
import TocsinReplication

/// A value that is stored as its length and then its fields in order.
///
/// A later version may append fields. A reader skips those that it does not know, and one that is missing keeps the
/// value that `init()` gives it.
package protocol FieldCodable: WireCodable, Equatable, Sendable {
    init()
    /// Passes each field to the coder. The order must never change.
    mutating func code(with coder: inout FieldCoder) throws(WireError)
}

/// Either reads fields or writes them, so that one list of them serves for both.
package struct FieldCoder {
    fileprivate var isReading = false
    fileprivate var reader = ByteReader([])
    fileprivate var writer = ByteWriter(capacity: 0)

    package mutating func callAsFunction<Field: WireCodable>(_ field: inout Field) throws(WireError) {
        guard isReading else { return field.write(to: &writer) }
        if !reader.isAtEnd { field = try Field(from: &reader) }
    }

    // These two write the same bytes as the first would, without copying the field or looking its type up at run time.

    package mutating func callAsFunction<Field: FieldCodable>(_ field: inout Field) throws(WireError) {
        guard isReading else { return write(nested: &field) }
        if !reader.isAtEnd { field = try Field(from: &reader) }
    }

    package mutating func callAsFunction<Element: WireCodable>(_ field: inout [Element]) throws(WireError) {
        guard isReading else {
            writer.write(number: field.count)
            for element in field { element.write(to: &writer) }
            return
        }
        guard !reader.isAtEnd else { return }
        field = []
        for _ in 0..<(try reader.count()) { field.append(try Element(from: &reader)) }
    }

    fileprivate mutating func write(nested value: inout some FieldCodable) {
        let start = writer.beginBlob()
        // Only reading can fail.
        try? value.code(with: &self)
        writer.endBlob(from: start)
    }
}

extension FieldCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        var coder = FieldCoder(isReading: true, reader: ByteReader(try reader.blob()))
        self.init()
        try code(with: &coder)
    }

    package func write(to writer: inout ByteWriter) {
        var coder = FieldCoder()
        var fields = self
        swap(&coder.writer, &writer)
        coder.write(nested: &fields)
        swap(&coder.writer, &writer)
    }
}

/// A value of the API inside a binary one.
package struct AsJSON<Value: Codable & Equatable & Sendable>: WireCodable, Equatable, Sendable {
    package var value: Value

    package init(_ value: Value) { self.value = value }

    package init(from reader: inout ByteReader) throws(WireError) {
        let json = try reader.blob()
        guard let value = try? JSON.decode(Value.self, from: json) else { throw WireError("it has unreadable JSON") }
        self.value = value
    }

    package func write(to writer: inout ByteWriter) { writer.write(blob: JSON.encode(value)) }
}

extension Bool: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self = try reader.flag() }
    package func write(to writer: inout ByteWriter) { writer.write(byte: self ? 1 : 0) }
}

// Numbers are never negative. They are read as at most 2⁴⁸, so that no sum or product of a few can overflow.
extension Int64: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self = Swift.min(try reader.number(), 1 << 48) }
    package func write(to writer: inout ByteWriter) { writer.write(number: self) }
}

extension Int: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self = Int(try Int64(from: &reader)) }
    package func write(to writer: inout ByteWriter) { writer.write(number: self) }
}

extension UInt64: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self = try reader.word() }
    package func write(to writer: inout ByteWriter) { writer.write(word: self) }
}

extension String: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self = try reader.text() }
    package func write(to writer: inout ByteWriter) { writer.write(self) }
}

extension Optional: WireCodable where Wrapped: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self = try reader.flag() ? try Wrapped(from: &reader) : nil
    }

    package func write(to writer: inout ByteWriter) {
        guard let value = self else { return writer.write(byte: 0) }
        writer.write(byte: 1)
        value.write(to: &writer)
    }
}

extension WireCodable where Self: RawRepresentable<String> {
    package init(from reader: inout ByteReader) throws(WireError) { self = try reader.namedCase() }
    package func write(to writer: inout ByteWriter) { writer.write(rawValue) }
}

extension IncidentState: WireCodable {}

extension Person: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(id: try reader.text(), name: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(id)
        writer.write(name)
    }
}
