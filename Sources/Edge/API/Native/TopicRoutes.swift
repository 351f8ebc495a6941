import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel

/// Topics, their members, and each member's subscription and alias.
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
            Route("PUT", subscription, .user(.manage, subscribe)),
            Route(
                "DELETE", subscription, .user(.manage) { try await setSubscribed(false, to: $0.parameters[0], $0, $1) }),
            Route("DELETE", "/api/v1/aliases/{name}", .user(.account, removeAlias)),
            Route("GET", one + "/members", .user(.read, listMembers)),
            Route("PUT", one + "/members/{user}", .user(.manage, addMember)),
            Route("DELETE", one + "/members/{user}", .user(.manage, removeMember)),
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

    private func subscribe(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable { let alias: String? }
        var topic = try await topics.find(request.parameters[0], for: caller)
        if let alias = try request.json(as: Body.self).alias {
            topic = try await topics.setAlias(alias, of: topic, for: caller, copies: request.copies)
        }
        return .json(try await topics.setSubscribed(true, to: topic, for: caller, copies: request.copies).topic)
    }

    private func removeAlias(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await messaging.sharing.removeAlias(request.parameters[0], of: caller.user, copies: request.copies)
        return .emptyObject
    }

    private func listMembers(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await topics.find(request.parameters[0], for: caller)
        return try request.page(of: messaging.sharing.members(of: topic), id: \.userId)
    }

    private func addMember(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable { let role: Role }
        let topic = try await topics.find(request.parameters[0], for: caller, needing: .manager)
        let role = try request.json(as: Body.self).role
        return .json(
            try await messaging.sharing.grant(role, to: request.parameters[1], in: topic, copies: request.copies))
    }

    private func removeMember(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await topics.find(request.parameters[0], for: caller)
        try await messaging.sharing.revoke(request.parameters[1], from: topic, by: caller, copies: request.copies)
        return .emptyObject
    }

    private func update(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await topics.find(request.parameters[0], for: caller, needing: .manager)
        return .json(try await topics.update(topic, with: try request.json(), copies: request.copies).topic)
    }
}
