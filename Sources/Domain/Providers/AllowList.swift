import TocsinHTTP
import TocsinModel
import TocsinSettings

/// Where users may point their devices. Without it, any user could make the server call any address that it reaches.
package struct AllowList: Sendable {
    private let hosts: [AllowedHost]

    package init(_ hosts: [AllowedHost]) { self.hosts = hosts }

    var summary: String {
        let entries = hosts.map { entry in entry.port.map { "\(entry.host):\($0)" } ?? entry.host }
        return hosts.isEmpty
            ? "--push-allow is empty, so no webhook can be registered." : "Allowed: \(entries.joined(separator: ", "))."
    }

    /// Reads the URL with the parser of the client that will call it, so that the two cannot disagree on its host.
    package func check(_ url: String) throws(Problem) {
        guard let parsed = ParsedURL(url) else {
            throw .invalid("token", "A webhook's token must be an http or https URL.")
        }
        guard hosts.contains(where: { $0.host == parsed.host && ($0.port ?? parsed.port) == parsed.port }) else {
            throw Problem(
                status: 400, code: "destination_not_allowed",
                detail: "Pushes may not go to \(parsed.host):\(parsed.port). The operator can add it to --push-allow.")
        }
    }
}
