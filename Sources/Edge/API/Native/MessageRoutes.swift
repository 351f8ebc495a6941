import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinText

/// Publishing, history, read marks and acknowledgements.
@CoreActor
struct MessageRoutes {
    let messaging: Messaging

    var routes: [Route] {
        let messages = "/api/v1/topics/{topic}/messages"
        return [
            Route("POST", messages, .user(.publish) { try await publish(to: $0.parameters[0], $0, $1) }),
            Route("GET", messages + "/{id}", .user(.read, show)),
            Route("PUT", messages + "/{id}/read", .user(.read, markRead)),
            Route("PUT", messages + "/{id}/ack", .user(.read, acknowledge)),
            Route("PUT", "/api/v1/topics/{topic}/read", .user(.read, markTopicRead)),
            Route("GET", "/api/v1/topics/{topic}/delayed", .user(.read, listDelayed)),
            Route("DELETE", "/api/v1/topics/{topic}/delayed/{key}", .user(.publish, cancelDelayed)),
        ]
    }

    func publish(to reference: String, _ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let mayCreate = try request.query("create", expecting: "true or false") { Bool($0) } ?? false
        let existing = mayCreate ? nil : try await messaging.topics.find(reference, for: caller, needing: .publisher)
        let draft = request.text.utf8.isEmpty ? MessageDraft() : try MessageDraft(json: request.text.utf8)
        try messaging.publisher.admit(draft, from: caller)
        let (topic, isNew) =
            if let existing { (existing, false) } else {
                try await messaging.topics.findOrCreate(reference, for: caller)
            }
        let message = try await messaging.publisher.publish(
            draft, to: topic, from: caller, repeatKey: try request.repeatKey(), copies: request.copies)
        return .json(message, deviceCount: messaging.audiences.deviceCount(of: topic), isTopicNew: isNew)
    }

    private func show(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        return .json(bytes: try await messaging.history.message(request.parameters[1], in: topic).json)
    }

    private func markRead(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        return .json(
            try await messaging.marks.markRead(
                request.parameters[1], in: topic, by: caller, copies: request.copies))
    }

    private func markTopicRead(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        struct Body: Decodable { let messageIds: [String]? }
        if let ids = try request.json(as: Body.self).messageIds {
            return .json(try await messaging.marks.markRead(all: ids, in: topic, by: caller, copies: request.copies))
        }
        let position = try await request.position(in: messaging.feed, for: caller)
        return .json([
            "marked": try await messaging.marks.markRead(
                in: topic, through: position, by: caller, copies: request.copies)
        ])
    }

    private func listDelayed(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        return try request.page(of: try await messaging.delays.all(in: topic)) { "\($0.createdAt)\($0.id)" }
    }

    private func cancelDelayed(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller, needing: .publisher)
        try await messaging.delays.cancel(request.parameters[1], in: topic, copies: request.copies)
        return .emptyObject
    }

    private func acknowledge(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let topic = try await messaging.topics.find(request.parameters[0], for: caller)
        let user = try messaging.users.find(caller.user.description).user
        let upToMessage = try request.query("upToMessage", expecting: "true or false") { Bool($0) } ?? false
        return .json(
            try await messaging.marks.acknowledge(
                request.parameters[1], in: topic, by: user, upToMessage: upToMessage, copies: request.copies))
    }
}
