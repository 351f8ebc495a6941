import TocsinEventLoop
import TocsinHarness

/// A keep-alive connection, which is dialled again when the server has closed it.
@CoreActor
final class HTTPSender: Sender {
    private static let keptByteLimit = 4_096

    var onReply: ((Reply) -> Void)?
    /// Whether a 409 counts as a success.
    var acceptsConflicts = false

    private let endpoint: Endpoint
    private let keepsBodies: Bool
    private var connection: TCPConnection?
    private var reader = HTTPReader()
    private var body: [UInt8] = []
    private var isWaiting = false
    /// Tells a dial that is still wanted from one that was abandoned.
    private var dialCount = 0

    private init(to endpoint: Endpoint, keepsBodies: Bool) {
        self.endpoint = endpoint
        self.keepsBodies = keepsBodies
    }

    /// Returns connected senders that are spread evenly over the endpoints.
    static func open(_ count: Int, to endpoints: [Endpoint], keepsBodies: Bool = false) async throws -> [HTTPSender] {
        let senders = (0..<count).map { HTTPSender(to: endpoints[$0 % endpoints.count], keepsBodies: keepsBodies) }
        for sender in senders {
            let failure = await withCheckedContinuation { continuation in
                sender.dial { continuation.resume(returning: $0) }
            }
            guard let failure else { continue }
            for sender in senders { sender.close() }
            throw ToolError(failure)
        }
        return senders
    }

    func send(_ request: Request, marker: Marker?) {
        let bytes = request.bytes(around: endpoint.hostHeader, marker: marker)
        isWaiting = true
        if let connection { return connection.write(bytes) }
        dial { failure in
            if let failure { self.fail(failure) } else { self.connection?.write(bytes) }
        }
    }

    func abandon() {
        connection.take()?.close()
        reader = HTTPReader()
        body = []
        isWaiting = false
        dialCount += 1
    }

    func close() {
        abandon()
        onReply = nil
    }

    private func dial(_ completion: @escaping (String?) -> Void) {
        endpoint.connect { [dialCount] result in
            switch result {
            case .success(let connection):
                guard dialCount == self.dialCount else { return connection.close() }
                self.connection = connection
                connection.startReading(
                    onData: { self.read($0) },
                    onEnd: { self.fail($0?.description ?? "\(self.endpoint.name) closed the connection") })
                completion(nil)
            case .failure(let error):
                if dialCount == self.dialCount { completion(error.description) }
            }
        }
    }

    private func read(_ bytes: Span<UInt8>) {
        var index = 0
        do {
            let isComplete = try reader.read(bytes, at: &index) { status, piece in
                if keepsBodies || status >= 300, body.count < Self.keptByteLimit { body.append(copying: piece) }
            }
            guard isComplete else { return }
        } catch {
            return fail("\(endpoint.name): \(error)")
        }
        let reply: Reply =
            switch reader.number {
            case 200..<300: .accepted(body: body)
            case 409 where acceptsConflicts: .accepted(body: body)
            case 429, 503: .refused
            case let status: .failed(Refusal(status: status, body: body).description)
            }
        let wasWaiting = isWaiting
        body = []
        isWaiting = false
        if reader.isLastOnConnection { abandon() }
        if wasWaiting { onReply?(reply) }
    }

    private func fail(_ cause: String) {
        let wasWaiting = isWaiting
        abandon()
        if wasWaiting { onReply?(.failed(cause)) }
    }
}
