/// What a message's text begins with: a tilde, then its run and its number in hexadecimal.
///
/// No server escapes a tilde or has one in its ids, so a reader finds markers without parsing what surrounds them.
struct Marker: Equatable {
    static let mark = UInt8(ascii: "~")
    static let digitCount = 16
    static let byteCount = digitCount + 1

    let run: UInt32
    let number: Int

    func write(into bytes: inout [UInt8], at start: Int) {
        let value = UInt64(run) << 32 | UInt64(number)
        bytes[start] = Self.mark
        for place in 1...Self.digitCount {
            let digit = UInt8(value >> UInt64(4 * (Self.digitCount - place)) & 0xF)
            bytes[start + place] = digit + (digit < 10 ? 0x30 : 0x57)
        }
    }
}

/// Finds the markers in a stream of bytes, wherever its pieces end.
struct MarkerScanner {
    private var missingDigits = 0
    private var value: UInt64 = 0

    mutating func scan(_ bytes: Span<UInt8>, found: (Marker) -> Void) {
        var index = 0
        while index < bytes.count {
            if missingDigits == 0 {
                guard let mark = bytes.firstIndex(of: Marker.mark, from: index) else { return }
                index = mark + 1
                missingDigits = Marker.digitCount
            } else if let digit = bytes[index].hexDigit {
                value = value << 4 | UInt64(digit)
                index += 1
                missingDigits -= 1
                if missingDigits == 0 { found(Marker(run: UInt32(value >> 32), number: Int(value & 0xFFFF_FFFF))) }
            } else {
                missingDigits = 0
            }
        }
    }
}
