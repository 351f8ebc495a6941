import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinUnicode

/// Publishing as ntfy has it: `curl -d "disk full" HOST/alerts`.
@CoreActor
struct NtfyRoutes {
    private let messaging: Messaging

    init(_ services: Services) { messaging = services.messaging }

    var routes: [Route] { ["POST", "PUT"].map { Route($0, "/{name}", .user(.publish, publish)) } }

    private func publish(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let draft = try NtfyParameters(request.http).draft()
        try messaging.publisher.admit(draft, from: caller)
        let repeatKey = try request.repeatKey()
        let (topic, isNew) = try await messaging.topics.findOrCreate(request.parameters[0], for: caller)
        let message = try await messaging.publisher.publish(
            draft, to: topic, from: caller, repeatKey: repeatKey, copies: request.copies)
        var writer = JSONWriter(capacity: 256 + draft.body.utf8.count)
        writer.beginObject()
        writer.field("id", message.id)
        writer.field("time", message.createdAt.milliseconds / 1000)
        if let expiresAt = message.expiresAt { writer.field("expires", expiresAt.milliseconds / 1000) }
        writer.field("event", "message")
        writer.field("topic", topic.name)
        if !draft.title.isEmpty { writer.field("title", draft.title) }
        writer.field("message", draft.body)
        writer.field("priority", draft.priority)
        if !draft.tags.isEmpty { writer.field("tags", encoded: draft.tags.map(JSON.encode)) }
        if let url = draft.url { writer.field("click", url) }
        // A mistyped name makes a new topic. These two let the sender notice.
        writer.field("topicCreated", isNew)
        writer.field("devices", messaging.audiences.deviceCount(of: topic))
        writer.field("topicId", topic.id.description)
        writer.endObject()
        return .json(bytes: writer.bytes)
    }
}
