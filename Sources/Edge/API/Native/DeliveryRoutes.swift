import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinPush
import TocsinReplication

/// Whether messages arrived, and whether they would.
@CoreActor
struct DeliveryRoutes {
    let node: ClusterNode
    let messaging: Messaging
    let courier: Courier
    let publicURL: String?

    var routes: [Route] {
        [
            Route("GET", "/api/v1/topics/{topic}/messages/{id}/deliveries", .user(.read, trails)),
            Route("POST", "/api/v1/devices/{id}/test", .user(.account, testOwnDevice)),
            Route("GET", "/api/v1/users/{user}/devices", .operator(devices)),
            Route("POST", "/api/v1/users/{user}/devices/{id}/test", .operator(testUsersDevice)),
            Route("POST", "/api/v1/checkup", .operator(checkup)),
        ]
    }

    private func testOwnDevice(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let device = try messaging.devices.find(request.parameters[0], of: caller.user)
        try messaging.publisher.countAgainstRate(of: caller)
        return .json(await courier.sendTest(to: device, at: Timestamp(milliseconds: node.time)))
    }

    private func devices(_ request: Request) throws -> HTTPResponse {
        try request.page(of: messaging.devices.all(of: try messaging.users.find(request.parameters[0]).id), id: \.id)
    }

    private func testUsersDevice(_ request: Request) async throws -> HTTPResponse {
        let device = try messaging.devices.find(
            request.parameters[1], of: try messaging.users.find(request.parameters[0]).id)
        return .json(await courier.sendTest(to: device, at: Timestamp(milliseconds: node.time)))
    }

    private func checkup(_ request: Request) async -> HTTPResponse {
        .json(Checkup(node: node.name.description, publicUrl: publicURL, providers: await courier.checkProviders()))
    }

    private func trails(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        let message = try await messaging.history.message(request.parameters[1], in: topic)
        let trails = try await messaging.trails.trails(of: message, in: topic, for: caller) {
            courier.providers[$0] != nil
        }
        let device = request.query("device")
        return try request.page(of: trails.filter { device ?? $0.deviceId == $0.deviceId }) { $0.userId + $0.deviceId }
    }
}
