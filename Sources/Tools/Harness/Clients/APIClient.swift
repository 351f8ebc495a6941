import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Calls one node with one credential. It never fails over, so a reply tells about that node alone.
@CoreActor
package struct APIClient {
    package typealias Headers = [(String, String)]
    package typealias ReplyObserver = @CoreActor @Sendable (_ path: String, OutgoingResponse) async -> Void

    /// A reply is cut off at this length.
    private static let replyByteLimit = 64 * 1_024 * 1_024
    private static let shared = Result { try HTTPClient(loop: CoreActor.loop, caFile: caFile) }
    /// Extra root certificates for every client. It is read at the first request.
    package static var caFile: String?

    /// Within its scope, `send` awaits this with each reply before it returns the reply.
    package nonisolated static let replyObserver = TaskLocal<ReplyObserver?>(wrappedValue: nil)

    package let url: String
    package let token: String?
    package var timeout = Duration.seconds(30)

    package init(url: String, token: String? = nil) {
        self.url = url
        self.token = token
    }

    static var transport: HTTPClient {
        get throws { try shared.get() }
    }

    /// Throws only when no reply arrives.
    package func send(_ method: String, _ path: String, headers: Headers = [], body: [UInt8] = []) async throws
        -> OutgoingResponse
    {
        let reply = try await Self.transport.send(request(method, path, headers: headers, body: body))
        await Self.replyObserver.get()?(path, reply)
        return reply
    }

    /// Throws only when no reply arrives.
    package func send(_ method: String, _ path: String, headers: Headers = [], json: some Encodable) async throws
        -> OutgoingResponse
    {
        try await send(method, path, headers: headers + [("Content-Type", "application/json")], body: JSON.encode(json))
    }

    func request(_ method: String, _ path: String, headers: Headers, body: [UInt8] = []) -> OutgoingRequest {
        let credential = token.map { [("Authorization", "Bearer \($0)")] } ?? []
        return OutgoingRequest(
            method: method, url: url + path, headers: credential + headers, body: body, timeout: timeout,
            responseByteLimit: Self.replyByteLimit)
    }

    /// Returns a query string with its question mark, and leaves out the items that have no value.
    package static func query(_ items: [String: String?]) -> String {
        let pairs = items.compactMap { name, value in value.map { "\(name)=\($0.percentEncoded())" } }
        return pairs.isEmpty ? "" : "?" + pairs.sorted().joined(separator: "&")
    }
}

extension OutgoingResponse {
    package var text: String { String(decoding: body, as: UTF8.self) }
    package var problem: Problem? { try? JSON.decode(Problem.self, from: body) }
    /// How many nodes had flushed the write when it was answered.
    package var copies: Int? { headers["Tocsin-Copies"].flatMap { Int($0) } }

    /// Throws the reply's `Problem` unless the status is 200.
    package func requireSuccess() throws {
        guard status != 200, status != 204 else { return }
        throw problem ?? ToolError("the reply was \(status) without a problem: \(text.prefix(200))")
    }

    /// The body of a successful reply.
    package func decoded<Value: Decodable>(as type: Value.Type = Value.self) throws -> Value {
        try requireSuccess()
        do {
            return try JSON.decode(type, from: body)
        } catch {
            throw ToolError("the reply is no \(type): \(error.detail) It begins: \(text.prefix(200))")
        }
    }
}
