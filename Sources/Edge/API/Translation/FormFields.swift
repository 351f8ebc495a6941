import TocsinHTTP
import TocsinUnicode

/// The fields of a form, whether it is URL-encoded or multipart.
struct FormFields {
    /// Later parts are ignored.
    static let partLimit = 100
    /// From RFC 2046.
    static let boundaryByteLimit = 70

    private var encoded = QueryItems()
    private var parts: [String: String] = [:]

    init(_ request: HTTPRequest) {
        let type = request.headers["Content-Type"] ?? ""
        if type.lowercased().hasPrefix("multipart/"), let boundary = Self.parameter("boundary", of: type),
            boundary.utf8.count <= Self.boundaryByteLimit
        {
            parts = Self.parts(of: request.body, delimiter: "--" + boundary)
        } else {
            encoded = QueryItems(encoded: request.body[...])
        }
    }

    /// The first field of this name, unless it is blank.
    subscript(name: String) -> String? { (parts[name] ?? encoded[name])?.unlessBlank }

    /// Lines may end in a bare line feed, and the closing delimiter may be missing.
    private static func parts(of body: [UInt8], delimiter: String) -> [String: String] {
        var parts: [String: String] = [:]
        guard var start = body.position(of: delimiter) else { return parts }
        for _ in 0..<partLimit {
            start += delimiter.utf8.count
            guard start < body.count else { break }
            let end = body.position(of: "\n" + delimiter, in: start..<body.count) ?? body.count
            if let blankLine = ["\n\r\n", "\n\n"].compactMap({ body.position(of: $0, in: start..<end) }).min(),
                let name = fieldName(inHeaders: body[start..<blankLine]), parts[name] == nil
            {
                parts[name] = String(decoding: body[blankLine..<end], as: UTF8.self)
            }
            start = end + 1
        }
        return parts
    }

    private static func fieldName(inHeaders headers: ArraySlice<UInt8>) -> String? {
        headers.split(separator: UInt8(ascii: "\n"), maxSplits: 8).map { String(decoding: $0, as: UTF8.self) }
            .first { $0.lowercased().hasPrefix("content-disposition:") }.flatMap { parameter("name", of: $0) }
    }

    private static func parameter(_ name: String, of header: String) -> String? {
        header.split(separator: ";", maxSplits: 8).map { String($0).withoutOuterSpaces }
            .first { $0.lowercased().hasPrefix(name + "=") }?.dropFirst(name.count + 1).filter { $0 != "\"" }
    }
}
