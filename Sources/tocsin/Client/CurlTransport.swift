import TocsinEventLoop
import TocsinHTTP
import TocsinKit

/// Carries the client's requests as those of all other commands. Linux's URLSession cannot be given extra roots.
@CoreActor
final class CurlTransport: Transport {
    @CoreActor private final class Handle {
        var transfer: HTTPClient.Cancellable?

        nonisolated init() {}
    }

    private let http: HTTPClient

    init(caFile: String?) throws { http = try HTTPClient(loop: CoreActor.loop, caFile: caFile) }

    nonisolated func start(_ request: WebRequest, into reply: Reply) -> @Sendable () -> Void {
        let handle = Handle()
        let outgoing = OutgoingRequest(
            method: request.method, url: request.url, headers: request.headers.map { ($0, $1) }, body: request.body,
            timeout: .zero)
        CoreActor.run {
            handle.transfer = self.http.stream(outgoing) { status, headers in
                reply.receive(Reply.Head(status: status) { headers[$0] })
            } onData: {
                reply.receive($0)
            } completion: {
                reply.end(failure: $0.map { $0.isConnectionRefused ? "connection refused" : $0.description })
            }
        }
        return { CoreActor.run { handle.transfer?.cancel() } }
    }
}
