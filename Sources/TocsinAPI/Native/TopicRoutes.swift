import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// Topics and subscriptions.
@CoreActor
struct TopicRoutes {
    let messaging: Messaging

    private var topics: Topics { messaging.topics }

    var routes: [Route] {
        let (one, subscription) = ("/api/v1/topics/{topic}", "/api/v1/topics/{topic}/subscription")
        return [
            Route("GET", "/api/v1/topics", .user(.read) { try $0.page(of: try await topics.all(for: $1), id: \.id) }),
            Route("POST", "/api/v1/topics", .user(.manage, create)),
            Route("GET", one, .user(.read) { .json(try await topics.find($0.parameters[0], for: $1).topic) }),
            Route("PATCH", one, .user(.manage, update)),
            Route("DELETE", one, .user(.manage) { try await delete($0.parameters[0], $0, $1) }),
            Route("PUT", subscription, .user(.manage) { try await setSubscribed(true, to: $0.parameters[0], $0, $1) }),
            Route(
                "DELETE", subscription, .user(.manage) { try await setSubscribed(false, to: $0.parameters[0], $0, $1) }),
        ]
    }

    func create(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        .json(try await topics.create(try request.json(), for: caller, copies: request.copies).topic)
    }

    func delete(_ reference: String, _ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await topics.delete(try await topics.find(reference, for: caller), copies: request.copies)
        return .emptyObject
    }

    func setSubscribed(_ isOn: Bool, to reference: String, _ request: Request, _ caller: Caller) async throws
        -> HTTPResponse
    {
        let topic = try await topics.find(reference, for: caller)
        return .json(try await topics.setSubscribed(isOn, to: topic, for: caller, copies: request.copies).topic)
    }

    private func update(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await topics.find(request.parameters[0], for: caller)
        return .json(try await topics.update(topic, with: try request.json(), copies: request.copies).topic)
    }
}
