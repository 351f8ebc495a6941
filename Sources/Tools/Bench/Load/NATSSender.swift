import TocsinEventLoop
import TocsinHarness

/// One JetStream publish in flight. All senders share a connection, as the requests of a NATS client do.
@CoreActor
final class NATSSender: Sender {
    var onReply: ((Reply) -> Void)?

    private let session: NATSSession
    private var awaited: Int?

    private init(session: NATSSession) {
        self.session = session
    }

    static func open(_ count: Int, to endpoint: Endpoint) async throws -> [NATSSender] {
        let session = NATSSession()
        if let failure = await session.connect(to: endpoint) { throw ToolError(failure) }
        return (0..<count).map { _ in NATSSender(session: session) }
    }

    func send(_ request: Request, marker: Marker?) {
        awaited = session.publish(request, marker: marker) { self.onReply?($0) }
    }

    func abandon() {
        if let awaited { session.forget(awaited) }
    }

    func close() {
        session.close()
        onReply = nil
    }
}

/// As much of NATS's text protocol as a publisher needs.
@CoreActor
private final class NATSSession {
    private enum Line {
        case ping
        case message(request: Int, byteCount: Int, hasHeaders: Bool)
        case error(String)
        case other
    }

    private static let ping = Array("ping".utf8)
    private static let error = Array("-err".utf8)
    private static let message = Array("msg ".utf8)
    private static let headedMessage = Array("hmsg ".utf8)
    private static let errorReply = Array(#"{"error""#.utf8)
    private static let lineEnd = Array("\r\n".utf8)
    private static let payloadByteLimit = 64 * 1_024

    /// Letters only, so that the first digits of a reply's subject are its request's number.
    private let inbox = "_INBOX." + (0..<12).compactMap { _ in "abcdefghijklmnopqrstuvwxyz".randomElement() }
    private var connection: TCPConnection?
    private var lines = LineReader()
    private var requestCount = 0
    private var waiting: [Int: (Reply) -> Void] = [:]
    private var incoming: (request: Int, byteCount: Int, hasHeaders: Bool)?
    private var payload: [UInt8] = []
    private var failure = "the connection is closed"

    /// Returns the cause of a failure, or nil once it is connected.
    func connect(to endpoint: Endpoint) async -> String? {
        await withCheckedContinuation { continuation in
            endpoint.connect { result in
                switch result {
                case .failure(let error): continuation.resume(returning: error.description)
                case .success(let connection):
                    self.connection = connection
                    connection.startReading(
                        onData: { self.read($0) }, onEnd: { self.fail($0?.description ?? "NATS closed the connection") }
                    )
                    let options = #"{"verbose":false,"headers":true,"no_responders":true}"#
                    connection.write(Array("CONNECT \(options)\r\nSUB \(self.inbox).* 1\r\n".utf8))
                    continuation.resume(returning: nil)
                }
            }
        }
    }

    func publish(_ request: Request, marker: Marker?, completion: @escaping (Reply) -> Void) -> Int {
        requestCount += 1
        waiting[requestCount] = completion
        guard let connection else {
            CoreActor.loop.atEndOfTurn { self.fail(self.failure) }
            return requestCount
        }
        let middle = Array("\(inbox).\(requestCount) \(request.body.count)\r\n".utf8)
        connection.write(request.bytes(around: middle, marker: marker) + Self.lineEnd)
        return requestCount
    }

    func forget(_ request: Int) {
        waiting[request] = nil
    }

    func close() {
        connection.take()?.close()
        waiting = [:]
    }

    private func fail(_ cause: String) {
        let completions = waiting.values
        failure = cause
        close()
        for completion in completions { completion(.failed(cause)) }
    }

    private func read(_ bytes: Span<UInt8>) {
        var index = 0
        while index < bytes.count {
            if let incoming {
                let count = min(incoming.byteCount - payload.count, bytes.count - index)
                payload.append(copying: bytes.extracting(index..<index + count))
                index += count
                if payload.count == incoming.byteCount { finish(incoming.request, hasHeaders: incoming.hasHeaders) }
                continue
            }
            do {
                switch try lines.next(in: bytes, at: &index, { Self.parse($0) }) {
                case .ping: connection?.write(Array("PONG\r\n".utf8))
                case .message(let request, let byteCount, let hasHeaders): incoming = (request, byteCount, hasHeaders)
                case .error(let text): return fail(text)
                case .other, nil: break
                }
            } catch {
                return fail(error.description)
            }
        }
    }

    /// A reply has headers only to say that nothing listens on the subject, as while a stream has no leader.
    private func finish(_ request: Int, hasHeaders: Bool) {
        let isError = payload.starts(with: Self.errorReply)
        incoming = nil
        payload.removeAll(keepingCapacity: true)
        waiting.removeValue(forKey: request)?(hasHeaders || isError ? .refused : .accepted(body: []))
    }

    private static func parse(_ line: Span<UInt8>) -> Line {
        let hasHeaders = line.matches(headedMessage)
        if hasHeaders || line.matches(message) {
            var lastSpace = line.count - 1
            while line[lastSpace] != UInt8(ascii: " "), lastSpace > 0 { lastSpace -= 1 }
            guard let request = line.number(from: 0), let size = line.number(from: lastSpace), size <= payloadByteLimit
            else { return .error("the reply is not a JetStream acknowledgement") }
            return .message(request: request, byteCount: size + lineEnd.count, hasHeaders: hasHeaders)
        }
        guard line.matches(error) else { return line.matches(ping) ? .ping : .other }
        var text: [UInt8] = []
        text.append(copying: line)
        return .error(String(decoding: text.prefix(300), as: UTF8.self))
    }
}
