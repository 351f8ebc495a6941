import TocsinEventLoop
import TocsinHTTP
import TocsinSettings

/// Tells the address that a caller reaches the cluster at.
package struct BaseURL: Sendable {
    let publicURL: String?
    private let listen: HostPort

    package init(_ settings: ServerSettings) {
        publicURL = settings.publicURL
        listen = settings.listen
    }

    /// It has no slash at its end.
    func callAsFunction(for request: HTTPRequest) -> String {
        publicURL ?? "\(request.isSecure ? "https" : "http")://\(request.authority ?? "\(listen)")"
    }
}
