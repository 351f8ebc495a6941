#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// Converts between values and the bytes of a request or a reply.
package enum JSON {
    /// One line, with sorted keys and unescaped slashes. U+0085, U+2028 and U+2029 are escaped, as in `JSONWriter`.
    /// Numbers that JSON cannot express become the strings "Infinity", "-Infinity" and "NaN".
    ///
    /// - Precondition: The value's `encode(to:)` throws nothing of its own.
    package static func encode(_ value: some Encodable) -> [UInt8] {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        encoder.nonConformingFloatEncodingStrategy = .convertToString(
            positiveInfinity: "Infinity", negativeInfinity: "-Infinity", nan: "NaN")
        do {
            return escapingLineSeparators(in: Array(try encoder.encode(value)))
        } catch {
            preconditionFailure("\(type(of: value)) cannot be encoded as JSON")
        }
    }

    /// Reads UTF-8 as real senders produce it: strings may hold invalid bytes, raw control characters or lone
    /// surrogates. Safe for any input.
    ///
    /// - Throws: A 400 with the code `invalid_json` or `invalid_field`. Its detail never repeats a value.
    package static func decode<T: Decodable>(_ type: T.Type, from bytes: [UInt8]) throws(Problem) -> T {
        let document = try JSONScanner.checked(bytes)
        do {
            return try JSONDecoder().decode(type, from: Data(document))
        } catch DecodingError.dataCorrupted(let context) where context.debugDescription.hasSuffix("not valid JSON.") {
            // The syntax is known to be valid. This is how Foundation reports a number that does not fit its field.
            throw unfitNumber(in: document, decoding: type)
        } catch {
            throw Problem(decodingFailure: error)
        }
    }

    /// Foundation names the field only when a value is of the wrong kind, so the suspect numbers are made so.
    private static func unfitNumber(in document: [UInt8], decoding type: (some Decodable).Type) -> Problem {
        do {
            _ = try JSONDecoder().decode(type, from: Data(JSONScanner.checked(document, maskingNonIntegers: true)))
        } catch DecodingError.typeMismatch(let expected, let context) where expected is any BinaryInteger.Type {
            return Problem(at: context.codingPath, complaint: "must be a whole number that fits in 64 bits.")
        } catch {}
        let detail = "A number is out of its field's range, or has a fraction where a whole number is needed."
        return Problem(status: 400, code: "invalid_field", detail: detail)
    }

    private static func escapingLineSeparators(in json: [UInt8]) -> [UInt8] {
        json.withUnsafeBufferPointer { utf8 in
            var escaped: [UInt8] = []
            var copied = 0
            for index in utf8.indices {
                guard let escape = JSONEscape(lineSeparatorIn: utf8, at: index) else { continue }
                escaped += utf8[copied..<index]
                escape.write(to: &escaped)
                copied = index + escape.sourceByteCount
            }
            return copied == 0 ? json : escaped + utf8[copied...]
        }
    }
}
