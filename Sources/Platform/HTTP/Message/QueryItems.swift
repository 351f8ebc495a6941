/// The `name=value` pairs of a query string or a form body.
package struct QueryItems: Sendable, Equatable {
    private let encoded: ArraySlice<UInt8>

    /// Takes the text after the question mark.
    package init(_ encoded: String = "") {
        self.init(encoded: ArraySlice(encoded.utf8))
    }

    package init(encoded: ArraySlice<UInt8>) {
        self.encoded = encoded
    }

    package var isEmpty: Bool { encoded.isEmpty }

    /// The first value of this name, decoded; empty if the name stands alone.
    package subscript(name: String) -> String? {
        var rest = encoded
        while !rest.isEmpty {
            let pair = rest.prefix { $0 != UInt8(ascii: "&") }
            let key = pair.prefix { $0 != UInt8(ascii: "=") }
            if String(percentEncoded: key, plusIsSpace: true) == name {
                return String(percentEncoded: pair[key.endIndex...].dropFirst(), plusIsSpace: true)
            }
            rest = rest[pair.endIndex...].dropFirst()
        }
        return nil
    }
}

extension String {
    /// A percent sign without two hex digits stands for itself, and invalid UTF-8 becomes U+FFFD.
    init(percentEncoded bytes: ArraySlice<UInt8>, plusIsSpace: Bool) {
        self.init(unsafeUninitializedCapacity: bytes.count) { decoded in
            var index = bytes.startIndex
            var count = 0
            while index < bytes.endIndex {
                var byte = bytes[index]
                if byte == UInt8(ascii: "%"), index + 2 < bytes.endIndex,
                    let high = bytes[index + 1].hexDigitValue, let low = bytes[index + 2].hexDigitValue
                {
                    byte = high << 4 | low
                    index += 2
                } else if plusIsSpace, byte == UInt8(ascii: "+") {
                    byte = .space
                }
                decoded[count] = byte
                count += 1
                index += 1
            }
            return count
        }
    }
}
