import TocsinCrypto
import TocsinText

/// RFC 2047's way of putting any text in a header: `=?UTF-8?B?Q2Fmw6k=?=`.
enum EncodedWords {
    /// What is no well-formed word in a known charset stays as it is.
    static func decode(_ header: String) -> String {
        guard header.utf8.contains(UInt8(ascii: "?")) else { return header }
        var result = ""
        var followsWord = false
        for (index, piece) in header.split(separator: " ", omittingEmptySubsequences: false).enumerated() {
            let word = decode(word: piece)
            // The space between two encoded words is not part of the text.
            if index > 0, !followsWord || word == nil { result += " " }
            result += word ?? String(piece)
            followsWord = word != nil
        }
        return result
    }

    private static func decode(word: Substring) -> String? {
        let parts = word.split(separator: "?", omittingEmptySubsequences: false)
        guard parts.count == 5, parts[0] == "=", parts[4] == "=" else { return nil }
        let bytes: [UInt8]? =
            switch parts[2].lowercased() {
            case "b": Base64.decode(String(parts[3]))
            case "q": unquote(parts[3])
            default: nil
            }
        guard let bytes else { return nil }
        let text = DecodedText(bytes, charset: String(parts[1]))
        if case .unknown = text.fault { return nil }
        return text.string
    }

    private static func unquote(_ text: Substring) -> [UInt8]? {
        var bytes: [UInt8] = []
        var rest = Array(text.utf8)[...]
        while let byte = rest.popFirst() {
            guard byte == UInt8(ascii: "=") else {
                bytes.append(byte == UInt8(ascii: "_") ? UInt8(ascii: " ") : byte)
                continue
            }
            guard let escaped = Hex.decode(String(decoding: rest.prefix(2), as: UTF8.self))?.first else { return nil }
            bytes.append(escaped)
            rest = rest.dropFirst(2)
        }
        return bytes
    }
}
