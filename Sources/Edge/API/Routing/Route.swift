import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinMonitoring

/// What a user's credential must allow for a route.
enum Permission: Sendable {
    /// Any credential of a user, except a token for metrics: that is public, and must not be able to sign itself out.
    case signedIn
    case publish
    /// Read, mark read and acknowledge.
    case read
    /// Change topics.
    case manage
    /// Change tokens and devices. A token that is limited to some topics could otherwise reach past its limit.
    case account
    /// Metrics belong to a user and to no topic, so a token that is limited to some topics has no part in them.
    case readMetrics, writeMetrics

    func check(_ caller: Caller) throws(Problem) {
        let needed: [TokenScope] =
            switch self {
            case .signedIn: [.publish, .read, .full]
            case .publish: [.publish, .full]
            case .read, .readMetrics: [.read, .full]
            case .writeMetrics: [.metrics, .publish, .full]
            case .manage, .account: [.full]
            }
        guard needed.contains(caller.scope) else {
            let scopes = needed.map { "\"\($0.rawValue)\"" }.joined(separator: " or ")
            throw .forbidden("This token has the scope \"\(caller.scope.rawValue)\". Use one with \(scopes).")
        }
        if caller.topics != nil, caller.scope != .metrics, [.account, .readMetrics, .writeMetrics].contains(self) {
            throw .forbidden("A token that is limited to some topics cannot use tokens, devices, metrics or new rules.")
        }
    }
}

/// A method and a path, who may call them, and what answers.
final class Route: Sendable {
    typealias Handler = @CoreActor (Request) async throws -> HTTPResponse
    typealias UserHandler = @CoreActor (Request, Caller) async throws -> HTTPResponse

    enum Access: Sendable {
        /// Answered even before the node is ready.
        case probe(Handler)
        case anyone(Handler)
        case `operator`(Handler)
        case user(Permission, UserHandler)
    }

    let method: String
    /// Nil stands for a parameter.
    let segments: [String?]
    let access: Access
    let dialect: Dialect
    @CoreActor var meter: Telemetry.RouteMeter?

    /// Such as `GET /api/v1/topics/{}`.
    var signature: String { "\(method) /" + segments.map { $0 ?? "{}" }.joined(separator: "/") }

    /// Parameters in the path are written in braces.
    init(_ method: String, _ path: String, _ access: Access, dialect: Dialect = .native) {
        self.dialect = dialect
        self.method = method
        segments = path.split(separator: "/").map { $0.hasPrefix("{") ? nil : String($0) }
        self.access = access
    }

    /// The path must have as many segments.
    fileprivate func matches(_ path: [String]) -> Bool {
        segments.indices.allSatisfy { segments[$0] == nil || segments[$0] == path[$0] }
    }
}

/// Finds the route for a path. Fixed segments come before parameters.
struct Router: Sendable {
    /// First segments that are never a topic's name, whether or not a route has them.
    static let reservedNames: Set<String> = [
        "account", "api", "app", "docs", "file", "healthz", "hooks", "login", "message", "metrics", "ping", "readyz",
        "settings", "signup", "static", "tcm", "v1", "write",
    ]

    private struct Group: Hashable {
        let length: Int
        let isReserved: Bool
    }

    let all: [Route]
    private let groups: [Group: [Route]]

    init(_ routes: [Route]) {
        all = routes
        groups = Dictionary(grouping: routes) {
            Group(length: $0.segments.count, isReserved: $0.segments.first != .some(nil))
        }
    }

    func route(for method: String, _ path: [String]) -> Route? {
        candidates(for: path).first { $0.method == method && $0.matches(path) }
    }

    /// The routes for every method that a path has.
    func routes(for path: [String]) -> [Route] { candidates(for: path).filter { $0.matches(path) } }

    private func candidates(for path: [String]) -> [Route] {
        groups[Group(length: path.count, isReserved: path.first.map(Self.reservedNames.contains) ?? true)] ?? []
    }
}
