import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Stands in for any number of webhook devices, one for each name.
@CoreActor
package final class WebhookReceiver {
    /// One attempt at a push.
    package struct Push: Sendable {
        /// The name that was given to `url(of:)`.
        package let device: String
        package let topicID: String
        package let topicName: String
        package let message: Message
        /// The time of `SystemClock.monotonic` at which the request was complete.
        package let arrivedAt: Duration
        package let request: HTTPRequest
    }

    private struct Payload: Decodable {
        struct Topic: Decodable {
            var id: String
            var name: String
        }

        var topic: Topic
        var message: Message
    }

    /// Beyond this many, a push is answered 507 and not passed on, which bounds what `answer` can keep.
    private static let pushLimit = 1_000_000

    /// The nodes' `--push-allow` must hold this address.
    package private(set) var address = HostPort(host: "127.0.0.1", port: 0)
    /// Takes each push, and returns the status to answer it with.
    package var answer: @CoreActor (Push) async -> Int = { _ in 200 }

    private var server: HTTPServer?
    private var pushCount = 0

    /// Listens until `close()`.
    package init(address wanted: HostPort = HostPort(host: "127.0.0.1", port: 0)) async throws {
        let server = HTTPServer(loop: CoreActor.loop) { _ in
            HTTPResponse(status: 400)
        } handler: { request in
            await self.respond(to: request)
        }
        self.server = server
        address = HostPort(host: wanted.host, port: try await server.listen(on: wanted).port)
    }

    package func url(of device: String) -> String {
        "http://\(address)/\(device.percentEncoded())"
    }

    package func close() async {
        await server.take()?.shutDown(grace: .zero)
        answer = { _ in 200 }
    }

    private func respond(to request: HTTPRequest) async -> HTTPResponse {
        guard request.method == "POST", let device = request.path.first,
            let payload = try? JSON.decode(Payload.self, from: request.body)
        else { return HTTPResponse(status: 400) }
        guard pushCount < Self.pushLimit else { return HTTPResponse(status: 507) }
        pushCount += 1
        let push = Push(
            device: device, topicID: payload.topic.id, topicName: payload.topic.name, message: payload.message,
            arrivedAt: SystemClock.monotonic, request: request)
        return HTTPResponse(status: await answer(push))
    }
}
