import TocsinHTTP
import TocsinUnicode

/// A short-lived cookie that scripts cannot read.
struct Cookie {
    private let name: String
    private let attributes: String

    /// Over HTTPS the name has the prefix that keeps neighbouring hosts from setting it.
    init(_ name: String, isSecure: Bool) {
        self.name = (isSecure ? "__Host-" : "") + name
        // A strict cookie would not come back with the provider's redirect.
        attributes = "Path=/; HttpOnly; SameSite=Lax" + (isSecure ? "; Secure" : "")
    }

    var removal: (String, String) { header("", seconds: 0) }

    func header(_ value: String, seconds: Int64) -> (String, String) {
        ("Set-Cookie", "\(name)=\(value); Max-Age=\(seconds); \(attributes)")
    }

    func value(in request: HTTPRequest) -> String? {
        let pairs = (request.headers["Cookie"] ?? "").split { $0 == ";" || $0 == "," }
        return pairs.map { String($0).withoutOuterSpaces }.first { $0.hasPrefix(name + "=") }
            .map { String($0.dropFirst(name.count + 1)) }
    }
}
