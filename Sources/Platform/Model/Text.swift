extension UInt8 {
    var isDigit: Bool { self >= UInt8(ascii: "0") && self <= UInt8(ascii: "9") }
    package var percentEncoded: String { "%" + String(Int(self) + 0x100, radix: 16, uppercase: true).dropFirst() }
}

extension StringProtocol {
    /// Without the white space at either end.
    var trimmed: String {
        guard let first = firstIndex(where: { !$0.isWhitespace }), let last = lastIndex(where: { !$0.isWhitespace })
        else { return "" }
        return String(self[first...last])
    }
}

extension String {
    /// Safe as one segment of a URL's path, or one value of its query. Dots alone would mean a folder, so they are encoded.
    package func percentEncoded(keeping marks: String = "-._~") -> String {
        let marks = allSatisfy { $0 == "." } ? "" : marks
        return utf8.map { byte in
            let character = Character(Unicode.Scalar(byte))
            let isPlain = character.isASCII && (character.isLetter || character.isNumber || marks.contains(character))
            return isPlain ? String(character) : byte.percentEncoded
        }.joined()
    }
}
