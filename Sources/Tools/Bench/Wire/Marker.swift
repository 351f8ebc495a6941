/// What a message's text begins with: a tilde, then its run and its number, with a letter from a to p for each four bits.
///
/// No server escapes a tilde or has one in its ids, so a reader finds markers without parsing what surrounds them.
struct Marker: Equatable {
    static let mark = UInt8(ascii: "~")
    static let zero = UInt8(ascii: "a")
    static let digitCount = 16
    static let byteCount = digitCount + 1

    let run: UInt32
    let number: Int

    func write(into bytes: inout [UInt8], at start: Int) {
        let value = UInt64(run) << 32 | UInt64(number)
        bytes[start] = Self.mark
        for place in 1...Self.digitCount {
            bytes[start + place] = Self.zero + UInt8(value >> UInt64(4 * (Self.digitCount - place)) & 0xF)
        }
    }
}

/// Finds the markers in a stream of bytes, wherever its pieces end.
struct MarkerScanner {
    private var missingDigits = 0
    private var value: UInt64 = 0

    /// Moves `index` past the next marker and returns that. Nil when the bytes run out first.
    mutating func next(in bytes: Span<UInt8>, at index: inout Int) -> Marker? {
        while index < bytes.count {
            if missingDigits == 0 {
                guard let mark = bytes.firstIndex(of: Marker.mark, from: index) else { return nil }
                index = mark + 1
                missingDigits = Marker.digitCount
            }
            let digits = bytes.extracting(index..<min(index + missingDigits, bytes.count))
            guard take(digits) else {
                missingDigits = 0
                continue
            }
            index += digits.count
            missingDigits -= digits.count
            if missingDigits == 0 { return Marker(run: UInt32(value >> 32), number: Int(value & 0xFFFF_FFFF)) }
        }
        return nil
    }

    /// Returns whether all of them were digits. Asking once, at the end, keeps the loop free of branches.
    private mutating func take(_ digits: Span<UInt8>) -> Bool {
        var value = value
        var allBits: UInt8 = 0
        for index in digits.indices {
            let digit = digits[index] &- Marker.zero
            value = value << 4 | UInt64(digit)
            allBits |= digit
        }
        self.value = value
        return allBits < 16
    }
}
