extension Point.Value {
    private static let booleans = [
        "t": true, "T": true, "true": true, "True": true, "TRUE": true,
        "f": false, "F": false, "false": false, "False": false, "FALSE": false,
    ]

    /// A number or a boolean. A number without a suffix is a float.
    init?(unquoted word: Point.Text) {
        guard let first = word.first, let last = word.last else { return nil }
        let value: Self? =
            switch (Unicode.Scalar(first), Unicode.Scalar(last)) {
            case ("t", _), ("T", _), ("f", _), ("F", _): Self.booleans[word.string].map(Self.boolean)
            case (_, "i"): Int64(digits: word.dropLast()).map(Self.integer)
            case (_, "u"): UInt64(digits: word.dropLast()).map(Self.unsigned)
            default: Double(decimal: word).map(Self.float)
            }
        guard let value else { return nil }
        self = value
    }
}

extension FixedWidthInteger {
    /// Decimal digits, perhaps after a minus sign.
    init?(digits text: Point.Text) {
        let isNegative = Self.isSigned && text.first == UInt8(ascii: "-")
        guard text.count > (isNegative ? 1 : 0) else { return nil }
        self = 0
        for byte in text.dropFirst(isNegative ? 1 : 0) {
            let digit = byte &- UInt8(ascii: "0")
            guard digit < 10 else { return nil }
            let shifted = multipliedReportingOverflow(by: 10)
            let sum =
                isNegative
                ? shifted.partialValue.subtractingReportingOverflow(Self(digit))
                : shifted.partialValue.addingReportingOverflow(Self(digit))
            guard !shifted.overflow, !sum.overflow else { return nil }
            self = sum.partialValue
        }
    }
}

extension Double {
    /// Finite, and without the plus sign, hexadecimal and names that Swift would also read.
    fileprivate init?(decimal text: Point.Text) {
        let isPlain = text.allSatisfy {
            switch Unicode.Scalar($0) {
            case "0"..."9", ".", "-", "+", "e", "E": true
            default: false
            }
        }
        guard isPlain, text.first != UInt8(ascii: "+"), let value = Double(text.string), value.isFinite else {
            return nil
        }
        self = value
    }
}
