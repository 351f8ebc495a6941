import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// Routes that take other programs' own payloads.
@CoreActor
struct HookRoutes {
    private let messaging: Messaging

    init(_ services: Services) { messaging = services.messaging }

    var routes: [Route] {
        // Alertmanager retries a 503, and drops the alert on a 429.
        [
            Route(
                "POST", "/hooks/alertmanager/{topic}", .user(.publish, alertmanager),
                dialect: Dialect(refusal: { HTTPResponse(Self.asOverload($0)) }))
        ]
    }

    @Sendable private nonisolated static func asOverload(_ problem: Problem) -> Problem {
        problem.status == 429 ? Problem(status: 503, code: problem.code, detail: problem.detail) : problem
    }

    private func alertmanager(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let group: AlertmanagerGroup = try request.json()
        let draft = try group.draft()
        try messaging.publisher.admit(draft, from: caller)
        let repeatKey = try request.repeatKey() ?? .recent(group.identity)
        let topic = try await messaging.topics.findOrCreate(request.parameters[0], for: caller).topic
        let message = try await messaging.publisher.publish(
            draft, to: topic, from: caller, repeatKey: repeatKey, copies: request.copies)
        return .json(message, deviceCount: messaging.audiences.deviceCount(of: topic))
    }
}
