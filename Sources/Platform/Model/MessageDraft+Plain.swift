extension MessageDraft {
    /// Decodes a request's body, as `JSON.decode` does. The commonest shape is read directly.
    package init(json: [UInt8]) throws(Problem) {
        self = if let plain = MessageDraft(plainJSON: json) { plain } else { try JSON.decode(Self.self, from: json) }
    }

    /// Nil unless it is an object of at most a title, a body and a priority, with plain ASCII texts.
    init?(plainJSON json: [UInt8]) {
        var reader = PlainReader(bytes: json)
        self.init()
        guard reader.skip("{") else { return nil }
        var seen: UInt8 = 0
        repeat {
            guard let name = reader.string(), reader.skip(":") else { return nil }
            let field: UInt8 = name == "body" ? 1 : name == "title" ? 2 : name == "priority" ? 4 : 0
            guard field & ~seen != 0 else { return nil }
            seen |= field
            if field == 4 {
                guard let level = reader.digit(), Priority.range.contains(level) else { return nil }
                priority = level
            } else {
                guard let text = reader.string() else { return nil }
                if field == 1 { body = text } else { title = text }
            }
        } while reader.skip(",")
        guard reader.skip("}"), reader.peek() == nil else { return nil }
    }
}

private struct PlainReader {
    let bytes: [UInt8]
    var index = 0

    /// The next byte after any spaces and line feeds.
    mutating func peek() -> UInt8? {
        while index < bytes.count, bytes[index] == 0x20 || bytes[index] == 0x0A { index += 1 }
        return index < bytes.count ? bytes[index] : nil
    }

    mutating func skip(_ mark: Unicode.Scalar) -> Bool {
        guard peek() == UInt8(ascii: mark) else { return false }
        index += 1
        return true
    }

    mutating func digit() -> Int? {
        guard let byte = peek(), byte.isDigit else { return nil }
        index += 1
        return Int(byte & 0xF)
    }

    /// Only printable ASCII without a backslash.
    mutating func string() -> String? {
        guard skip("\"") else { return nil }
        var end = index
        while end < bytes.count, (0x20..<0x7F).contains(bytes[end]), bytes[end] != 0x22, bytes[end] != 0x5C { end += 1 }
        guard end < bytes.count, bytes[end] == 0x22 else { return nil }
        defer { index = end + 1 }
        return String(decoding: bytes[index..<end], as: UTF8.self)
    }
}
