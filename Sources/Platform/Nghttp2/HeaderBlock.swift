import CNghttp2

/// Headers in the form that nghttp2 takes, made once for all the requests that have them.
///
/// `@unchecked Sendable`: its memory is written only while it is made.
package final class HeaderBlock: @unchecked Sendable {
    private static let pathName: StaticString = ":path"

    package let fields: [HeaderField]
    private let text: UnsafeMutableBufferPointer<UInt8>
    /// They point into `text`.
    private let pairs: [nghttp2_nv]

    package init(_ fields: [HeaderField]) {
        let text = UnsafeMutableBufferPointer<UInt8>.allocate(
            capacity: fields.reduce(0) { $0 + $1.name.utf8.count + $1.value.utf8.count })
        var end = 0
        func copy(_ string: String) -> UnsafeMutablePointer<UInt8>? {
            let start = end
            end = text[start...].initialize(fromContentsOf: string.utf8)
            return text.baseAddress?.advanced(by: start)
        }
        self.fields = fields
        self.text = text
        pairs = fields.map { field in
            let flag = field.isIndexed ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX
            return nghttp2_nv(
                name: copy(field.name), value: copy(field.value), namelen: field.name.utf8.count,
                valuelen: field.value.utf8.count, flags: UInt8(flag.rawValue))
        }
    }

    deinit {
        text.deallocate()
    }

    /// Lends all the headers of one request, for nghttp2 to copy.
    static func withPairs<Result>(path: String, followedBy blocks: [HeaderBlock], _ body: ([nghttp2_nv]) -> Result)
        -> Result
    {
        var path = path
        return path.withUTF8 { path in
            var pairs: [nghttp2_nv] = []
            pairs.reserveCapacity(blocks.reduce(1) { $0 + $1.pairs.count })
            pairs.append(
                nghttp2_nv(
                    name: UnsafeMutablePointer(mutating: pathName.utf8Start),
                    value: UnsafeMutablePointer(mutating: path.baseAddress), namelen: pathName.utf8CodeUnitCount,
                    valuelen: path.count, flags: UInt8(NGHTTP2_NV_FLAG_NO_INDEX.rawValue)))
            for block in blocks { pairs += block.pairs }
            return withExtendedLifetime(blocks) { body(pairs) }
        }
    }
}
