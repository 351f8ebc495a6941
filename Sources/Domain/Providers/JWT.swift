import TocsinCrypto

enum JWT {
    /// Joins a header and claims, both JSON, with the signature that `sign` makes over them.
    static func signed(header: [UInt8], claims: [UInt8], sign: ([UInt8]) throws -> [UInt8]) throws -> String {
        let content = Base64.encodeURL(header) + "." + Base64.encodeURL(claims)
        return content + "." + Base64.encodeURL(try sign(Array(content.utf8)))
    }
}
