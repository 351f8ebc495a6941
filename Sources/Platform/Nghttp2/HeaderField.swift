import CNghttp2

/// One header or pseudo-header of HTTP/2.
package struct HeaderField: Equatable, Sendable {
    /// In lower case.
    package let name: String
    package let value: String
    /// False keeps it out of the HPACK table, where a secret is unsafe and a value that never recurs pushes out others.
    let isIndexed: Bool

    package init(_ name: String, _ value: String, isIndexed: Bool = true) {
        self.name = name
        self.value = value
        self.isIndexed = isIndexed
    }
}

extension [HeaderField] {
    /// Lends the fields in the form that nghttp2 takes.
    func withPairs<Result>(_ body: (UnsafePointer<nghttp2_nv>) -> Result) -> Result {
        var text: [UInt8] = []
        text.reserveCapacity(reduce(0) { $0 + $1.name.utf8.count + $1.value.utf8.count })
        for field in self {
            text.append(contentsOf: field.name.utf8)
            text.append(contentsOf: field.value.utf8)
        }
        return text.withUnsafeMutableBufferPointer { text in
            var next = text.baseAddress
            func take(_ count: Int) -> UnsafeMutablePointer<UInt8>? {
                defer { next = next?.advanced(by: count) }
                return next
            }
            return body(
                map { field in
                    let nameCount = field.name.utf8.count
                    let valueCount = field.value.utf8.count
                    let flag = field.isIndexed ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX
                    return nghttp2_nv(
                        name: take(nameCount), value: take(valueCount), namelen: nameCount, valuelen: valueCount,
                        flags: UInt8(flag.rawValue))
                })
        }
    }
}
