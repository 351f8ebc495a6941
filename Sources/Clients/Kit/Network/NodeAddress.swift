import Foundation

/// Reads nodes' addresses as people type them.
public enum NodeAddress {
    /// The most nodes that a client goes through.
    static let limit = 64

    /// Reads a list with commas or spaces, such as `alerts.example.com, http://10.0.0.2:7700`.
    ///
    /// - Parameter scheme: For an address that has none.
    public static func list(_ text: String, scheme: String = "https") throws(TocsinError) -> [URL] {
        let urls = text.split { $0 == "," || $0.isWhitespace }.map {
            URL(string: $0.contains("://") ? String($0) : "\(scheme)://\($0)")
        }
        guard !urls.contains(nil) else { throw invalidAddress }
        return try checked(urls.compactMap(\.self)).compactMap { URL(string: $0) }
    }

    /// Returns each address without a slash at its end, so that a route can follow.
    static func checked(_ urls: [URL]) throws(TocsinError) -> [String] {
        guard (1...limit).contains(urls.count) else {
            throw TocsinError(.invalid, "Give the addresses of 1 to \(limit) nodes.")
        }
        return try urls.map { url throws(TocsinError) in
            guard let scheme = url.scheme?.lowercased(), ["http", "https"].contains(scheme),
                url.host()?.isEmpty == false, url.user() == nil, url.query() == nil, url.fragment() == nil,
                (1...65535).contains(url.port ?? 80)
            else { throw invalidAddress }
            var text = scheme + url.absoluteString.dropFirst(scheme.count)
            while text.hasSuffix("/") { text.removeLast() }
            return text
        }
    }

    private static let invalidAddress = TocsinError(
        .invalid, "A node's address must be an http or https URL without a user or a query, as in https://example.com.")
}
