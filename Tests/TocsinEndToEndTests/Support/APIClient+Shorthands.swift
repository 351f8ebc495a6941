import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension APIClient {
    /// The same credential at another node.
    func on(_ node: NodeProcess) -> APIClient {
        node.client(token: token)
    }

    /// Another credential at the same node.
    func with(token: String?) -> APIClient {
        APIClient(url: url, token: token)
    }

    /// Sends a request written as `METHOD /path`, then optionally a space and the body.
    func send(_ line: String, headers: Headers = []) async throws -> OutgoingResponse {
        let parts = line.split(separator: " ", maxSplits: 2).map(String.init)
        return try await send(parts[0], parts[1], headers: headers, body: Array(parts.dropFirst(2).joined().utf8))
    }

    func perform(_ line: String) async throws {
        try await send(line).requireSuccess()
    }

    @discardableResult
    func publish(_ body: String, to topic: String = "alerts") async throws -> Message {
        try await publish(MessageDraft(body: body), to: topic)
    }

    func bodies(in topic: String = "alerts", filter: [String: String] = ["order": "asc"]) async throws -> [String] {
        try await messages(in: topic, filter: filter).map(\.body)
    }

    /// Expects each request to be refused with `status` and a complete problem document, or ntfy's on its routes.
    func expectRefusal(_ status: Int, _ lines: String..., sourceLocation: SourceLocation = #_sourceLocation)
        async throws
    {
        try await expectRefusal(status, lines, sourceLocation: sourceLocation)
    }

    func expectRefusal(_ status: Int, _ lines: [String], sourceLocation: SourceLocation = #_sourceLocation)
        async throws
    {
        for line in lines {
            let reply = try await send(line)
            let problem = reply.problem
            let isComplete =
                problem?.status == reply.status && problem?.code.isEmpty == false && problem?.detail.isEmpty == false
                && reply.headers["Content-Type"] == "application/problem+json"
            let context: Comment = "\(line.prefix(160)) was answered \(reply.text.prefix(300))"
            #expect(reply.status == status, context, sourceLocation: sourceLocation)
            let isNative = [" /api/", " /tcm/", " /hooks/"].contains { line.contains($0) }
            let isNtfys = !isNative && (try? JSON.decode(NtfyRefusal.self, from: reply.body))?.http == status
            #expect(reply.status != status || isComplete || isNtfys, context, sourceLocation: sourceLocation)
        }
    }
}

/// The reply to `POST /{name}`.
struct PlainReply: Decodable {
    var id: String
    var time: Int64
    var event: String
    var topic: String
    var title: String?
    var message: String
    var priority: Int
    var topicId: String
    var topicCreated: Bool
    var devices: Int
}
