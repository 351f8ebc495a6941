import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinMonitoring
import TocsinRecords
import TocsinReplication
import TocsinSettings
import TocsinText

/// Answers HTTP requests: finds the route, checks the caller, and turns what goes wrong into a problem.
@CoreActor
package final class API {
    /// How long a request waits for a starting node that has data, rather than being turned away.
    static let startupWait = ReplicaLimits.introductionWait + .seconds(1)
    /// An empty node may wait for its peers indefinitely, so its callers hardly wait at all.
    static let emptyStartupWait = Duration.milliseconds(250)

    private let node: ClusterNode
    private let operatorTokens: OperatorTokens
    private let telemetry: Telemetry
    private let minimumCopies: Int
    private let logger: Logger
    private let gate: Gate
    let router: Router
    private let readTurns = ReadTurns()
    private let proxies: TrustedProxies
    private nonisolated let crossOrigin: CrossOriginPolicy

    package init(
        routes: [Route], gate: Gate, node: ClusterNode, operatorTokens: OperatorTokens, telemetry: Telemetry,
        settings: ServerSettings, logger: Logger
    ) {
        self.gate = gate
        self.node = node
        self.operatorTokens = operatorTokens
        self.telemetry = telemetry
        self.logger = logger
        minimumCopies = settings.minCopies
        proxies = TrustedProxies(networks: settings.clients.trustedProxies)
        crossOrigin = CrossOriginPolicy(settings)
        router = Router(routes)
        for route in router.all { route.meter = telemetry.meter(forRoute: route.signature) }
    }

    package func respond(to received: HTTPRequest) async -> HTTPResponse {
        let http = proxies.original(of: received)
        let origin = http.headers["Origin"]
        var response =
            if let early = crossOrigin.intercept(http, from: origin) { early } else { await dispatch(http) }
        if origin != nil { response.headers += crossOrigin.headers(for: origin) }
        return response
    }

    /// The reply to a request that the HTTP server has turned away itself.
    package nonisolated func response(to refusal: HTTPRefusal) -> HTTPResponse {
        var response = HTTPResponse(refusal)
        response.headers += crossOrigin.headers(for: refusal.origin)
        return response
    }

    private func dispatch(_ http: HTTPRequest) async -> HTTPResponse {
        let method = http.method == "HEAD" ? "GET" : http.method
        guard let route = router.route(for: method, http.path) else {
            return Self.refusal(of: http, among: router.routes(for: http.path))
        }
        let start = SystemClock.monotonic
        var copies: CopyCount?
        var response: HTTPResponse
        do {
            let request = Request(
                http: http, parameters: zip(route.segments, http.path).compactMap { $0 == nil ? $1 : nil },
                copies: CopyCount(minimum: try minimumCopies(for: http)))
            copies = request.copies
            response = try await run(route, request)
            if let fault = request.textFault { response.headers.append(("Tocsin-Warning", fault.description)) }
        } catch let problem as Problem {
            response = route.dialect.refusal(problem)
        } catch {
            logger.error("A request failed unexpectedly", ["cause": "\(error)"])
            response = route.dialect.refusal(
                Problem(status: 500, code: "internal", detail: "The node's log has the cause."))
        }
        if let achieved = copies?.achieved {
            response.headers.append(("Tocsin-Copies", String(achieved)))
            telemetry.wrote(copies: achieved)
        }
        route.meter?.answered(status: response.status, after: SystemClock.monotonic - start)
        return response
    }

    private func run(_ route: Route, _ request: Request) async throws -> HTTPResponse {
        if case .probe(let handler) = route.access { return try await handler(request) }
        if !operatorTokens.isShared { try await waitUntilReady() }
        guard !node.isDirectoryStale else {
            throw Problem(
                status: 503, code: "storage_failing",
                detail: "This node's disk refuses writes, so it cannot tell who is signed in. Use another node.")
        }
        switch route.access {
        case .probe(let handler), .anyone(let handler):
            return try await handler(request)
        case .operator(let handler):
            guard case .operator(let proof) = try await gate.principal(of: request.http, in: route.dialect) else {
                throw Problem.forbidden("This route needs the operator's token.")
            }
            return try await handler(request, proof)
        case .user(let permission, let handler):
            var principal = try gate.knownPrincipal(of: request.http, in: route.dialect)
            if principal == nil { principal = try await gate.principal(of: request.http, in: route.dialect) }
            guard case .user(let caller) = principal else {
                throw Problem.forbidden(
                    "The operator's token manages users and the cluster, and has no topics. Make a user with "
                        + "POST /api/v1/users, and a token with POST /api/v1/users/{user}/tokens.")
            }
            try caller.require(permission)
            guard permission == .read, route.method == "GET" else { return try await handler(request, caller) }
            return try await readTurns.take(for: caller.user) { try await handler(request, caller) }
        }
    }

    private func waitUntilReady() async throws(Problem) {
        let start = SystemClock.monotonic
        while !operatorTokens.isShared {
            let patience = node.holding(of: .directory).isWhole ? Self.startupWait : Self.emptyStartupWait
            guard SystemClock.monotonic - start < patience else { throw ClusterRoutes.starting }
            await CoreActor.loop.sleep(for: .milliseconds(20))
        }
    }

    private func minimumCopies(for http: HTTPRequest) throws(Problem) -> Int {
        guard let text = http.headers["Tocsin-Min-Copies"] else { return minimumCopies }
        guard let count = UInt8(text), count > 0 else {
            throw .invalid("header", "Tocsin-Min-Copies must be a number from 1 to the number of replicas.")
        }
        return Int(count)
    }

    private static func refusal(of http: HTTPRequest, among routes: [Route]) -> HTTPResponse {
        guard !routes.isEmpty else {
            return HTTPResponse(
                .notFound(
                    "route", "/" + http.path.joined(separator: "/"),
                    cure: "Publish with POST /TOPIC, or see the routes under /api/v1. A few names are reserved."))
        }
        let allowed = routes.map(\.method).joined(separator: ", ")
        var response = HTTPResponse(
            Problem(status: 405, code: "method_not_allowed", detail: "This route takes \(allowed)."))
        response.headers.append(("Allow", allowed))
        return response
    }
}
