import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinPush

/// Whether messages arrived.
@CoreActor
struct DeliveryRoutes {
    let messaging: Messaging
    let courier: Courier

    var routes: [Route] { [Route("GET", "/api/v1/topics/{topic}/messages/{id}/deliveries", .user(.read, trails))] }

    private func trails(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        let message = try await messaging.history.message(request.parameters[1], in: topic)
        let trails = try await messaging.trails.trails(of: message, in: topic) { courier.providers[$0] != nil }
        return try request.page(of: trails, id: \.deviceId)
    }
}
