// Each of these is nil for a value of another kind.
extension JSONValue {
    package var bool: Bool? { entry.kind == .true ? true : entry.kind == .false ? false : nil }

    package var string: String? {
        switch entry.kind {
        case .asciiString, .unicodeString: withBytes(inset: 1) { String(decoding: $0, as: UTF8.self) }
        case .escapedString: withBytes(inset: 1, Self.unescaped)
        case .null, .true, .false, .number, .array, .object: nil
        }
    }

    /// A string, a number or a boolean as text.
    package var scalarText: String? {
        string ?? (try? JSONScalar(from: JSONValueDecoder(value: self, keys: .exact)))?.text
    }

    /// Also nil for a number that has a fraction or does not fit. `2.0` and `1e3` are whole numbers.
    package func integer<Integer: FixedWidthInteger>(_ type: Integer.Type) -> Integer? {
        guard let text = numberText else { return nil }
        if let number = Int64(text) { return Integer(exactly: number) }
        guard let rounded = Double(text), rounded.magnitude <= 0x1p128 else { return nil }
        // From 2^53 on, a Double no longer holds every whole number.
        return rounded.magnitude < 0x1p53
            ? Integer(exactly: rounded) : Self.wholeDigits(of: text).flatMap { Integer($0) }
    }

    /// Also nil for a number that is too large for the type.
    func real<Real: BinaryFloatingPoint & LosslessStringConvertible>(_ type: Real.Type) -> Real? {
        guard let text = numberText, let number = Real(text), number.isFinite else { return nil }
        return number
    }

    private var numberText: String? { isNumber ? withBytes(inset: 0) { String(decoding: $0, as: UTF8.self) } : nil }

    /// `inset` bytes are left out at each end.
    private func withBytes(inset: Int, _ read: (UnsafeBufferPointer<UInt8>) -> String) -> String {
        let range = Int(entry.start) + inset..<Int(entry.end) - inset
        return index.bytes.withUnsafeBufferPointer { read(UnsafeBufferPointer(rebasing: $0[range])) }
    }

    private static func unescaped(_ written: UnsafeBufferPointer<UInt8>) -> String {
        // No escape is shorter than the character that it stands for.
        String(unsafeUninitializedCapacity: written.count) { text in
            var length = 0
            var offset = 0
            while offset < written.count {
                if written[offset] == UInt8(ascii: "\\"), let escape = JSONEscape(in: written, at: offset) {
                    UTF8.encode(escape.scalar) { byte in
                        text[length] = byte
                        length += 1
                    }
                    offset += escape.byteCount
                } else {
                    text[length] = written[offset]
                    length += 1
                    offset += 1
                }
            }
            return length
        }
    }

    /// Writes a number out without its point and exponent. Nil if it has a fraction.
    ///
    /// - Precondition: Its magnitude is from 1 to 2^128, which bounds the exponent.
    private static func wholeDigits(of number: String) -> String? {
        let parts = number.split { $0 == "e" || $0 == "E" }
        guard let exponent = parts.count == 2 ? Int(parts[1]) : 0 else { return nil }
        let digits = String(parts[0].filter { $0 != "." })
        let shift = exponent - parts[0].drop { $0 != "." }.dropFirst().count
        guard shift < 0 else { return digits + String(repeating: "0", count: shift) }
        return digits.suffix(-shift).allSatisfy { $0 == "0" } ? String(digits.dropLast(-shift)) : nil
    }
}
