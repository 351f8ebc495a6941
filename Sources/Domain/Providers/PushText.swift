enum PushText {
    /// The payload with the longest text that fits in `limit` bytes once it is encoded.
    ///
    /// The body is cut first, and the title only if that is not enough. Cut text ends on a whole character and an
    /// ellipsis. The caller sees to it that the rest of the payload leaves room for two ellipses.
    static func fit(
        title: String, body: String, limit: Int, encode: (_ title: String, _ body: String) -> [UInt8]
    ) -> [UInt8] {
        if title.utf8.count + body.utf8.count <= limit {
            let whole = encode(title, body)
            if whole.count <= limit { return whole }
        }
        if !body.isEmpty, let payload = longestCut(of: body, limit: limit, encode: { encode(title, $0) }) {
            return payload
        }
        let rest = body.isEmpty ? "" : "…"
        return longestCut(of: title, limit: limit) { encode($0, rest) } ?? encode("…", rest)
    }

    private static func longestCut(of text: String, limit: Int, encode: (String) -> [UInt8]) -> [UInt8]? {
        let ends = Array(text.indices.prefix { text.utf8.distance(from: text.startIndex, to: $0) <= limit })
        var low = 0
        var high = ends.count
        var best: [UInt8]?
        while low < high {
            let middle = (low + high) / 2
            let payload = encode(text[..<ends[middle]] + "…")
            if payload.count <= limit { (best, low) = (payload, middle + 1) } else { high = middle }
        }
        return best
    }
}
