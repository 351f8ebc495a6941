import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinMessaging
import TocsinMonitoring
import TocsinPush
import TocsinSettings

/// The parts of a node that routes are made from.
@CoreActor
struct Services {
    let node: ClusterNode
    let messaging: Messaging
    let monitoring: Monitoring
    let courier: Courier
    let streams: StreamHub
    /// For calls to servers that the operator has named.
    let client: HTTPClient
    let settings: ServerSettings
    let logger: Logger

    /// The address that the caller reaches the cluster at, with no slash at its end.
    func baseURL(for request: HTTPRequest) -> String {
        settings.publicURL ?? "\(request.isSecure ? "https" : "http")://\(request.authority ?? "\(settings.listen)")"
    }
}
