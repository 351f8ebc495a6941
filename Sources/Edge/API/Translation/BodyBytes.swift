import Glibc

// Looks at a body without parsing it.
extension [UInt8] {
    /// Whether a brace comes first, after any white space.
    var opensJSONObject: Bool { first { $0 > UInt8(ascii: " ") } == UInt8(ascii: "{") }

    /// Where a short text first occurs in a range. The standard library's search is far slower.
    func position(of text: String, in range: Range<Int>? = nil) -> Int? {
        var text = text
        let range = range ?? indices
        return text.withUTF8 { sought in
            withUnsafeBytes { bytes -> Int? in
                guard let base = bytes.baseAddress, let pattern = sought.baseAddress, !sought.isEmpty else {
                    return nil
                }
                var start = range.lowerBound
                let last = Swift.min(range.upperBound, bytes.count) - sought.count
                while start <= last, let found = memchr(base + start, Int32(pattern.pointee), last - start + 1) {
                    start = UnsafeRawPointer(found) - base
                    if memcmp(found, pattern, sought.count) == 0 { return start }
                    start += 1
                }
                return nil
            }
        }
    }
}
