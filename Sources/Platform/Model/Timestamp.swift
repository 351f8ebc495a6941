/// An instant, written on the wire as RFC 3339 text.
public struct Timestamp: Hashable, Comparable, Sendable {
    /// Since the start of 1970 in UTC.
    public var milliseconds: Int64

    public init(milliseconds: Int64) {
        self.milliseconds = milliseconds
    }

    public static func < (left: Timestamp, right: Timestamp) -> Bool {
        left.milliseconds < right.milliseconds
    }
}

extension Timestamp: CustomStringConvertible {
    private static let millisecondsPerDay: Int64 = 86_400_000
    /// The years 0000 to 9999, which are all that RFC 3339 can express.
    private static let printable: ClosedRange<Int64> = -62_167_219_200_000...253_402_300_799_999

    /// In UTC with milliseconds, as in `2025-03-09T14:05:00.250Z`, and clamped to the years 0000 to 9999.
    public var description: String {
        let clamped = min(max(milliseconds, Self.printable.lowerBound), Self.printable.upperBound)
        let (days, time) = (clamped - Self.printable.lowerBound).quotientAndRemainder(
            dividingBy: Self.millisecondsPerDay)
        let date = CivilDate(daysSinceYearZero: days)
        return String(unsafeUninitializedCapacity: 24) { text in
            var length = 0
            func write(_ number: Int64, digits: Int, then separator: Unicode.Scalar) {
                var rest = number
                for offset in (0..<digits).reversed() {
                    text[length + offset] = UInt8(ascii: "0") + UInt8(rest % 10)
                    rest /= 10
                }
                text[length + digits] = UInt8(ascii: separator)
                length += digits + 1
            }
            write(date.year, digits: 4, then: "-")
            write(date.month, digits: 2, then: "-")
            write(date.day, digits: 2, then: "T")
            write(time / 3_600_000, digits: 2, then: ":")
            write(time / 60_000 % 60, digits: 2, then: ":")
            write(time / 1000 % 60, digits: 2, then: ".")
            write(time % 1000, digits: 3, then: "Z")
            return length
        }
    }

    /// Reads RFC 3339 with up to nine fraction digits, of which three are kept.
    ///
    /// The offset may lack its colon, and its `+` may be a space, which is what a query string makes of one.
    public init?(parsing text: String) {
        var reader = TimeReader(bytes: Array(text.utf8))
        guard let year = reader.number(digits: 4, in: 0...9999), reader.skip("-"),
            let month = reader.number(digits: 2, in: 1...12), reader.skip("-"),
            let day = reader.number(digits: 2, in: 1...31), reader.skip("Tt "),
            let hour = reader.number(digits: 2, in: 0...23), reader.skip(":"),
            let minute = reader.number(digits: 2, in: 0...59), reader.skip(":"),
            let second = reader.number(digits: 2, in: 0...60),
            let fraction = reader.fractionInMilliseconds(),
            let offset = reader.offsetInMinutes(), reader.next == nil
        else { return nil }
        let date = CivilDate(year: year, month: month, day: day)
        guard date.exists else { return nil }
        let time = ((hour * 60 + minute - offset) * 60 + second) * 1000 + fraction
        milliseconds = Self.printable.lowerBound + date.daysSinceYearZero * Self.millisecondsPerDay + time
    }
}

extension Timestamp: Codable {
    public init(from decoder: any Decoder) throws {
        guard let parsed = (try? String(from: decoder)).flatMap(Timestamp.init(parsing:)) else {
            throw DecodingError(at: decoder.codingPath, expected: "an RFC 3339 time, such as 2025-03-09T14:05:00Z")
        }
        self = parsed
    }

    public func encode(to encoder: any Encoder) throws {
        try description.encode(to: encoder)
    }
}

private struct TimeReader {
    let bytes: [UInt8]
    var index = 0

    var next: UInt8? { index < bytes.count ? bytes[index] : nil }

    mutating func skip(_ alternatives: StaticString) -> Bool {
        guard let byte = next, alternatives.withUTF8Buffer({ $0.contains(byte) }) else { return false }
        index += 1
        return true
    }

    mutating func number(digits: Int, in range: ClosedRange<Int64>) -> Int64? {
        var number: Int64 = 0
        for _ in 0..<digits {
            guard let byte = next, byte.isDigit else { return nil }
            index += 1
            number = number * 10 + Int64(byte - UInt8(ascii: "0"))
        }
        return range.contains(number) ? number : nil
    }

    mutating func fractionInMilliseconds() -> Int64? {
        guard skip(".") else { return 0 }
        let digits = bytes[index...].prefix { $0.isDigit }.count
        guard (1...9).contains(digits), var nanoseconds = number(digits: digits, in: 0...999_999_999) else {
            return nil
        }
        for _ in digits..<9 { nanoseconds *= 10 }
        return nanoseconds / 1_000_000
    }

    mutating func offsetInMinutes() -> Int64? {
        if skip("Zz") { return 0 }
        let isWest = skip("-")
        guard isWest || skip("+ "), let hours = number(digits: 2, in: 0...23) else { return nil }
        _ = skip(":")
        return number(digits: 2, in: 0...59).map { (hours * 60 + $0) * (isWest ? -1 : 1) }
    }
}
