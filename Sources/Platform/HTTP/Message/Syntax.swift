// The byte classes of RFC 9110.
extension UInt8 {
    static let carriageReturn: UInt8 = 0x0D
    static let lineFeed: UInt8 = 0x0A
    static let space: UInt8 = 0x20
    static let tab: UInt8 = 0x09

    /// Whether the byte may appear in a method or a header name.
    @inline(__always)
    var isToken: Bool {
        if (self | 0x20) &- UInt8(ascii: "a") < 26 { return true }
        return switch Unicode.Scalar(self) {
        case "0"..."9": true
        case "!", "#", "$", "%", "&", "'", "*", "+", "-", ".", "^", "_", "`", "|", "~": true
        default: false
        }
    }

    /// Whether the byte may appear in a header value: anything but a control character other than tab.
    var isFieldValue: Bool {
        self >= .space ? self != 0x7F : self == .tab
    }

    var isBlank: Bool {
        self == .space || self == .tab
    }

    var isDigit: Bool {
        self >= UInt8(ascii: "0") && self <= UInt8(ascii: "9")
    }

    var lowercased: UInt8 {
        self >= UInt8(ascii: "A") && self <= UInt8(ascii: "Z") ? self | 0x20 : self
    }

    var hexDigitValue: UInt8? {
        switch Unicode.Scalar(lowercased) {
        case "0"..."9": self - UInt8(ascii: "0")
        case "a"..."f": lowercased - UInt8(ascii: "a") + 10
        default: nil
        }
    }
}

extension ArraySlice<UInt8> {
    var trimmingBlanks: ArraySlice<UInt8> {
        var start = startIndex
        var end = endIndex
        while start < end, self[start].isBlank { start += 1 }
        while start < end, self[end - 1].isBlank { end -= 1 }
        return self[start..<end]
    }

    func matches(_ text: String) -> Bool { span.matches(text) }
}

// Every request passes through these. A span is read without the reference counting that a slice needs.
extension Span<UInt8> {
    /// The index of the first byte from `start` on that is not in a class, or the count if all are.
    @inline(__always)
    func end(from start: Int = 0, while isInClass: (UInt8) -> Bool) -> Int {
        var index = start
        while index < count, isInClass(self[index]) { index += 1 }
        return index
    }

    /// Compares without regard to the case of ASCII letters.
    func matches(_ text: String) -> Bool {
        let other = text.utf8.span
        guard count == other.count else { return false }
        for index in indices where self[index].lowercased != other[index].lowercased { return false }
        return true
    }

    var isBodyFramingName: Bool { matches("content-length") || matches("transfer-encoding") }
}

extension String {
    var isToken: Bool {
        !isEmpty && utf8.span.end(while: { $0.isToken }) == utf8.count
    }

    /// Compares without regard to the case of ASCII letters.
    func matches(_ text: String) -> Bool {
        utf8.count == text.utf8.count && utf8.span.matches(text)
    }

    /// The text with each control character turned into a space, so that it cannot end a header line.
    var asFieldValue: String {
        guard utf8.span.end(while: { $0.isFieldValue }) < utf8.count else { return self }
        return String(decoding: utf8.map { $0.isFieldValue ? $0 : .space }, as: UTF8.self)
    }

    /// Whether a header of this name delimits the message, which is for the transport alone to do.
    var isFramingHeaderName: Bool {
        matches("content-length") || matches("transfer-encoding") || matches("connection")
    }
}
