import TocsinCrypto
import TocsinHTTP
import TocsinZlib

/// One file, ready to be served.
struct WebFile: Sendable {
    private static let types = [
        "css": "text/css; charset=utf-8", "html": "text/html; charset=utf-8", "js": "text/javascript; charset=utf-8",
        "png": "image/png", "svg": "image/svg+xml", "webmanifest": "application/manifest+json",
    ]

    /// Nothing inline, nothing from elsewhere, and no string that becomes markup or code.
    private static let policy = [
        "default-src 'none'", "script-src 'self'", "style-src 'self'", "img-src 'self'", "connect-src 'self'",
        "manifest-src 'self'", "worker-src 'self'", "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'",
        "require-trusted-types-for 'script'", "trusted-types worker",
    ].joined(separator: "; ")

    let bytes: [UInt8]
    let hash: [UInt8]
    private let compressed: [UInt8]?
    private let tag: String
    private let headers: [(String, String)]

    init(_ path: String, bytes: [UInt8]) {
        self.bytes = bytes
        hash = SHA256.hash(bytes)
        compressed = Gzip.deflate(bytes).flatMap { $0.count < bytes.count ? $0 : nil }
        tag = "\"\(Hex.encode(Array(hash.prefix(12))))\""
        let type = path.split(separator: ".").last.flatMap { Self.types[String($0)] }
        headers =
            [
                ("Content-Type", type ?? "application/octet-stream"), ("ETag", "W/" + tag),
                ("Cache-Control", "no-cache"),
                ("Vary", "Accept-Encoding"), ("Content-Security-Policy", Self.policy),
                ("X-Content-Type-Options", "nosniff"), ("Referrer-Policy", "no-referrer"),
                // The worker also answers for `/`, so that the bare address opens offline.
            ] + (path == "worker.js" ? [("Service-Worker-Allowed", "../")] : [])
    }

    func response(to request: HTTPRequest) -> HTTPResponse {
        if request.headers["If-None-Match"]?.contains(tag) == true {
            return HTTPResponse(status: 304, headers: headers)
        }
        let codings = request.headers["Accept-Encoding"]?.lowercased().filter { $0 != " " }.split(separator: ",") ?? []
        let takesGzip = codings.contains { $0 == "gzip" || $0.hasPrefix("gzip;q=") && Double($0.dropFirst(7)) != 0 }
        guard takesGzip, let compressed else { return HTTPResponse(status: 200, headers: headers, body: bytes) }
        return HTTPResponse(status: 200, headers: headers + [("Content-Encoding", "gzip")], body: compressed)
    }
}
