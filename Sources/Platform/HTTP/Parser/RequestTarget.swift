/// The URL of a request line, in origin form (`/path?query`) or absolute form (`http://host/path?query`).
struct RequestTarget {
    private(set) var authority: ArraySlice<UInt8>?
    private(set) var path: [String] = []
    private(set) var query = QueryItems()

    init(parsing bytes: ArraySlice<UInt8>) throws(HTTPRefusal) {
        guard bytes.allSatisfy({ $0.isFieldValue && !$0.isBlank }) else {
            throw .malformed("The URL holds a space or a control character. Percent-encode it.")
        }
        let slash = UInt8(ascii: "/")
        var rest = bytes.prefix { $0 != UInt8(ascii: "?") }
        if rest.endIndex < bytes.endIndex { query = QueryItems(encoded: bytes[(rest.endIndex + 1)...]) }
        if rest.first != slash {
            guard let scheme = ["http://", "https://"].first(where: { rest.prefix($0.count).matches($0) }) else {
                throw .malformed("The request's URL must start with a slash, or with http:// or https://.")
            }
            let authority = rest.dropFirst(scheme.count).prefix { $0 != slash }
            guard !authority.isEmpty, !authority.contains(UInt8(ascii: "@")) else {
                throw .malformed("An absolute URL must name a host, without credentials. Use the Authorization header.")
            }
            self.authority = authority
            rest = rest[authority.endIndex...]
        }
        path.reserveCapacity(4)
        while !rest.isEmpty {
            let segment = rest.dropFirst().prefix { $0 != slash }
            if !segment.isEmpty { path.append(String(percentEncoded: segment, plusIsSpace: false)) }
            rest = rest[segment.endIndex...]
        }
    }
}
